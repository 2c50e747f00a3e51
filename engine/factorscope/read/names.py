"""The names that people give their columns."""

import re

from anyascii import anyascii


def words(text: str) -> list[str]:
    return text.split()


def _ids(nouns: list[str]) -> set[str]:
    return {form.format(noun) for noun in nouns for form in ("{}id", "id{}", "{}idx", "{}key", "{}no", "{}code")}


_USERS = words("user customer member visitor reviewer rater client person listener account profile buyer reader player")
_USERS += ["household", "shopper"]
_THINGS = words("item movie film product book artist song track game anime show article business recipe joke video app")

# For each role, names in tiers: a column of an earlier tier wins, and two of one tier are ambiguous.
COUNTS = set(words("count counts plays playcount playcounts listens listencount clicks views purchases quantity qty"))
STARS = set(words("rating ratings stars star rate overall grade vote bookrating userrating yourrating starrating"))
TITLES = {"title", "name", "security", *(noun + end for noun in _THINGS for end in ("title", "name"))}
ROLES: dict[str, list[set[str]]] = {
    "user": [_ids(_USERS) | {"uid", "custid"}, {*_USERS, "users"}, {noun + "name" for noun in _USERS} | {"sessionid"}],
    "item": [
        _ids(_THINGS) | {"iid", "isbn", "asin", "sku", "stockcode", "symbol", "ticker"},
        {*_THINGS, "items", "asset"},
        TITLES - {"name"},
    ],
    "rating": [
        STARS | {"score", "reviewscore", "liked"},
        COUNTS | {"weight", "value", "preference", "hours", "frequency"},
    ],
    "time": [
        set(words("timestamp time ts datetime unixtime unixreviewtime ratedat timestampms epoch")),
        set(words("date createdat daterated ratingdate reviewdate invoicedate orderdate eventtime day when")),
        {"transactiontimestamp"},
    ],
    "type": [set(words("eventtype event action behavior behaviortype")), {"type"}],
    "basket": [_ids(words("basket order invoice receipt transaction"))],
}
PRICES = [{"adjclose", "adjustedclose"}, {"close", "price"}]
PRICE_ROLES = {"user": ROLES["time"], "item": ROLES["item"], "rating": PRICES, "time": [], "type": [], "basket": []}
TOTALS = set(words("total totals grandtotal sum all average mean"))  # the margins of a pivot table
GENRES = set(words("genres genre category categories class sector gicssector"))
YEARS = {"year", "releaseyear", "yearofpublication"}
# A number that is plainly not how much someone liked something.
NOT_A_RATING = re.compile(r"|.*(id|price|amount|year|age|index|zip|code)|unnamed\d*")


def plain(name: str) -> str:
    """`User-ID`, `user_id:token` and `User ID (number)` are all `userid`."""
    return re.sub(r":(token|float)\w*$|[(\[].*[)\]]|[^a-z0-9]", "", anyascii(name).lower())


def is_known(name: str) -> bool:
    tiers = [tier for role in ROLES.values() for tier in role]
    return any(plain(name) in names for names in (*tiers, TITLES, GENRES, YEARS, {"id"}))


def find(names: list[str], tiers: list[set[str]]) -> list[int]:
    """The places of the columns in the first tier that has any."""
    spelt = [plain(name) for name in names]
    return next((found for tier in tiers if (found := [at for at, name in enumerate(spelt) if name in tier])), [])
