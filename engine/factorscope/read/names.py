"""The names that people give their columns, as `plain` spells them."""

import re

from anyascii import anyascii


def words(text: str) -> list[str]:
    return text.split()


def _set(*texts: str) -> set[str]:
    return set(" ".join(texts).split())


def _ids(nouns: set[str]) -> set[str]:
    return {form.format(noun) for noun in nouns for form in words("{}id id{} {}idx {}key {}no {}number {}code")}


_USERS = _set(
    "user customer member visitor reviewer rater client person listener account profile buyer reader player",
    "household shopper student subscriber viewer consumer respondent",
)
_THINGS = _set(
    "item movie film product book artist song track game anime show article business recipe joke video app",
    "place restaurant venue poi hotel course content news post beer wine album",
)
_BASKETS = _set("basket order invoice receipt transaction")

COUNTS = _set(
    "count counts plays playcount playcounts listens listencount clicks views purchases quantity qty units visits",
    "purchased bought clicked viewed played visited",
)
STARS = _set("rating ratings stars star rate overall grade bookrating userrating yourrating myrating starrating")
LIKES = _set("like liked likes isliked thumb thumbs thumbsup recommended isrecommended votedup")
# Values of no stated kind. Beside a column of event types, such a name is as likely an amount of money.
AMOUNTS = _set(
    "weight value preference hours frequency vote label feedback playtime",
    "watched watchedpct watchratio percentwatched progress completion percent percentage pct",
)
TITLES = {"title", "name", "security", *(noun + end for noun in _THINGS for end in ("title", "name"))}
ASSETS = _set("symbol ticker asset security")
# For each role, names in tiers: a column of an earlier tier wins, and two of one tier are ambiguous.
ROLES: dict[str, list[set[str]]] = {
    "user": [_ids(_USERS) | {"uid", "custid"}, {*_USERS, "users"}, {noun + "name" for noun in _USERS}, {"sessionid"}],
    "item": [
        _ids(_THINGS) | _set("iid isbn asin sku stockcode symbol ticker"),
        {*_THINGS, "items", "asset", "parentasin"},
        TITLES - {"name"},
    ],
    "rating": [STARS | {"score", "reviewscore"}, LIKES, COUNTS, AMOUNTS],
    "time": [
        _set("timestamp time ts datetime unixtime unixreviewtime ratedat timestampms epoch"),
        _set("date createdat daterated ratingdate reviewdate invoicedate orderdate eventtime day when tdat"),
    ],
    "clock": [_set("time clock hour timeofday")],
    "type": [_set("eventtype eventname event action actiontype behavior behaviour behaviortype interaction"), {"type"}],
    "basket": [_ids(_BASKETS), _BASKETS - {"order"}, {"sessionid", "usersession", "session"}],
}
PRICES = [{"adjclose", "adjustedclose"}, {"close", "price"}]
TOTALS = _set("total totals grandtotal sum all average mean")  # the margins of a pivot table
GENRES = _set("genres genre category categories class sector gicssector")
YEARS = {"year", "releaseyear", "yearofpublication"}
TIMES = re.compile(r".*(timestamp|datetime|date|time|dttm|ed(at|on)|dt)|(date|time).*")
NOT_EVENT_TIMES = re.compile(r".*(release|birth|signup|regist|join|publi|expir|launch|ship|deliver|delet).*")
# A number that is plainly not how much someone liked something.
NOT_A_RATING = re.compile(r"|.*(id|price|year|index|zip|code)|age|store|week|month|unnamed\d*")
_KNOWN = {"id"}.union(
    TITLES, GENRES, YEARS, *(tier for role in ("user", "item", "rating", "time") for tier in ROLES[role])
)


def plain(name: str) -> str:
    """`User-ID`, `user_id:token` and `User ID (number)` are all `userid`."""
    return re.sub(r":(token|float)\w*$|[(\[].*[)\]]|[^a-z0-9]", "", anyascii(name).lower())


def is_known(name: str) -> bool:
    return plain(name) in _KNOWN


def find(names: list[str], tiers: list[set[str]]) -> list[int]:
    """The places of the columns in the first tier that has any."""
    spelt = [plain(name) for name in names]
    return next((found for tier in tiers if (found := [at for at, name in enumerate(spelt) if name in tier])), [])
