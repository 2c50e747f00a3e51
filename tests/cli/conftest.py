import numpy as np
import pandas as pd
import pytest


def shop_tables(households=150, products=90, seed=0):
    """A grocer's year, with Complete Journey's three tables and their columns."""
    rng = np.random.default_rng(seed)
    baskets = households * 24
    household = rng.integers(1, households + 1, baskets)
    time = np.datetime64("2017-01-01T08:00:00") + np.sort(rng.integers(364 * 86_400, size=baskets))
    basket = np.repeat(np.arange(baskets), 3)
    product = 1000 + (household[basket] * 7 + rng.geometric(0.15, len(basket))) % products
    transactions = pd.DataFrame(
        {
            "household_id": household[basket],
            "store_id": 300 + household[basket] % 3,
            "basket_id": 31_000_000_000 + basket,
            "product_id": product,
            "quantity": np.where(product == 1000, 10_000, rng.integers(1, 4, len(basket))),
            "sales_value": rng.uniform(0.5, 9, len(basket)).round(2),
            "week": (time[basket] - time[0]).astype("timedelta64[W]").astype(int) + 1,
            "transaction_timestamp": time[basket],
        }
    )
    ids = np.arange(1000, 1000 + products + 10)  # the last ten were never sold
    catalogue = pd.DataFrame(
        {
            "product_id": ids,
            "manufacturer_id": ids % 9,
            "department": np.where(ids == 1000, "FUEL", np.array(["GROCERY", "PRODUCE", "MEAT"])[ids // 10 % 3]),
            "brand": np.array(["National", "Private"])[ids % 2],
            "product_category": [f"CATEGORY {one % products // 10}" for one in ids],
            "product_type": ["GASOLINE-REG UNLEADED", *(f"TYPE {one % products // 3}" for one in ids[1:])],
            "package_size": "1 LB",
        }
    )
    known = np.arange(1, households + 1, 2)
    demographics = pd.DataFrame(
        {
            "household_id": known,
            "age": np.array(["25-34", "45-54", "65+"])[known % 3],
            "income": np.array(["35-49K", "50-74K"])[known // 2 % 2],
            "kids_count": np.array(["0", "1", "2", "3+"])[known // 3 % 4],
        }
    )
    return {"transactions": transactions, "products": catalogue, "demographics": demographics}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The tables, which are also Parquet files in the working folder."""
    monkeypatch.chdir(tmp_path)
    for name, table in (tables := shop_tables()).items():
        table.to_parquet(f"{name}.parquet")
    return tables
