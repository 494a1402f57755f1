"""What the names of columns, keys and files say about their contents."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


ID_NAMES = vocabulary("id ids node nodes node_id nodeid node_ids node_idx node_index nid vertex vertex_id vid")
ROW_NUMBER_NAMES = vocabulary("index idx unnamed_0 level_0 index_level_0 row") | {""}
LABEL_NAMES = vocabulary(
    "label labels class classes y target targets class_label class_id class_name label_id label_name "
    "node_label node_labels node_class ml_target ground_truth"
)
SPLIT_NAMES = vocabulary("split splits data_split fold")
TEXT_NAMES = vocabulary(
    "name title description text abstract comment comments note notes remark remarks url email phone"
)
WEIGHT_NAMES = vocabulary("weight weights w score value count strength rating confidence distance cost amount")
EDGE_DETAILS = WEIGHT_NAMES | vocabulary("time timestamp date year type relation label class split port lat lon")
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "tr", "trn"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "va"), "val"),
    **dict.fromkeys(("test", "testing", "te", "tst"), "test"),
}

TIME_NAMES = vocabulary("time timestamp ts date datetime year month time_step timestep unix_time")
TIME_WORDS = vocabulary("time timestamp ts unixtime epoch since on")
FIRST_WORDS = vocabulary("created creation joined join signup opened open registered registration first since start")
LATER_WORDS = vocabulary(
    "last updated modified churn churned end closed cancelled expiry birth birthdate birthday born dob"
)
LINK_WORDS = vocabulary(
    "label y exists exist edge link linked connected connection present interaction interacts interacted match matched "
    "related adjacent friend friends positive truth ground class"
)
FLAG_WORDS = vocabulary("is has are was flag")
CLASS_WORDS = vocabulary("class classes category community cluster group topic code id zip type")
QUANTITY_WORDS = vocabulary(
    "views count counts score age amount days num total price sales revenue clicks visits plays spend quantity"
)

_NODE_WORDS = vocabulary("id node nodeid vertex idx index user protein gene")
_DATE_WORDS = vocabulary("date datetime timestamp dob birthdate birthday")
_DATE_ENDINGS = vocabulary("at created updated modified joined registered born")
_SERIAL_ENDINGS = vocabulary("no nr num number key idx index row counter seq serial")
_RELATION_WORDS = vocabulary("relation relationship rel type kind predicate etype")
_END_FILLERS = vocabulary("id ids idx index no nr number key name node nodeid nodes vertex col column var left right")
_PEERS = vocabulary("friend neighbor neighbour contact peer partner counterparty manager referrer reference coauthor")
_USERS = vocabulary("user customer buyer member reviewer author listener visitor shopper reader viewer student client")
_ITEMS = vocabulary("item movie film product book song track artist album game business paper article merchant shop")
_PARTIES = vocabulary("account acct card wallet address device sender receiver recipient payer payee caller callee")
_EVENTS = vocabulary("transaction txn tx trans payment transfer order invoice event edge record call message review")
_SPLIT_FILLERS = vocabulary("mask masks idx index indices ids id is in set nodes node split")
_END_WORDS = (
    (
        vocabulary("source src from fromnodeid origin orig"),
        vocabulary("target dst dest destination to tgt trg tonodeid"),
    ),
    (vocabulary("1 a i u"), vocabulary("2 b j v")),
    (
        vocabulary("start head citing parent sender follower row payer caller"),
        vocabulary("end tail cited child receiver recipient followee followed col payee callee"),
    ),
)
_SOURCE_WORDS, _TARGET_WORDS = (frozenset().union(*side) for side in zip(*_END_WORDS, strict=True))
_NEO4J_FIELD = re.compile(r".*:(ID|START_ID|END_ID|LABEL|TYPE|IGNORE)(\(.*\))?(\{.*\})?", re.IGNORECASE)
_ENDING = re.compile(r"(:(int|long|float|double|boolean|byte|short|char|string)(\[\])?| \(copy \d+\))$", re.IGNORECASE)


@lru_cache(maxsize=2**15)
def words(name: str) -> tuple[str, ...]:
    """`FromNodeId` and `from_node_id` have the same words. A Neo4j field such as `movie:ID` counts as its kind."""
    field = _NEO4J_FIELD.fullmatch(name)
    plain = field.group(1) if field else _ENDING.sub("", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).lower()))


def key(name: str) -> str:
    return "_".join(words(name))


def is_id_name(name: str) -> bool:
    ending = words(name)[-1:]
    return key(name) in ID_NAMES or (ending in (("id",), ("uid",), ("uuid",)) and key(name) not in LABEL_NAMES)


def is_date_name(name: str) -> bool:
    """Such as `signup_date`, `created_at` and `joined`, but not `sales_to_date`."""
    own = words(name)
    return (
        bool(own) and (own[0] in _DATE_WORDS or own[-1] in _DATE_WORDS | _DATE_ENDINGS) and "to_date" not in key(name)
    )


def is_time_name(name: str) -> bool:
    """For an edge's column. `travel_time` is an amount."""
    return key(name) in TIME_NAMES | vocabulary("t day week step epoch since when event_time") or is_date_name(name)


def is_serial_name(name: str) -> bool:
    """Such as `plan_id` and `customer_no`."""
    return is_id_name(name) or bool(set(words(name)[-1:]) & _SERIAL_ENDINGS)


def is_node_name(name: str) -> bool:
    """Such as `customer` and `card_no`."""
    own = [word.removesuffix("id") for word in words(name) if word not in _END_FILLERS | _SOURCE_WORDS | _TARGET_WORDS]
    return bool(set(own[-1:] or words(name)) & (_NODE_WORDS | _PEERS | _USERS | _ITEMS | _PARTIES) - {"id"})


def is_event_name(name: str) -> bool:
    """Such as `transaction_id`."""
    return kind_name(name).removesuffix("id") in _EVENTS


def is_relation_name(name: str) -> bool:
    own = [word for word in words(name) if word not in ("id", "name")]
    return bool(set(own[-1:]) & _RELATION_WORDS) and not set(own) & (_SOURCE_WORDS | _TARGET_WORDS | {"node"})


def kind_name(name: str) -> str:
    """The kind of node that a column is named after: `user` for `user_id`, `from_user` or `:START_ID(User)`."""
    space = re.fullmatch(r".*:(?:START_|END_)?ID\((.*)\).*", name, re.IGNORECASE)
    own = [word for word in words(space.group(1) if space else name) if len(word) > 1 and not word.isdecimal()]
    return "_".join(word for word in own if word not in _END_FILLERS | _SOURCE_WORDS | _TARGET_WORDS)


def are_two_kinds(source: str, target: str) -> bool | None:
    """What the names of an edge list's ends say, if anything. Columns without names say nothing."""
    kinds = [set(kind_name(name).split("_")) for name in (source, target)]
    if source.isdecimal() and target.isdecimal():
        return None
    if ":" in source and all(kind != {""} for kind in kinds):  # Neo4j names its spaces of ids
        return kinds[0] != kinds[1]
    if {(bool(kind & _USERS), bool(kind & _ITEMS)) for kind in kinds} == {(True, False), (False, True)}:
        return True
    is_pair = end_columns([source, target]) is not None and key(source) != "row"
    is_pair = is_pair or bool((kinds[0] | kinds[1]) & _PEERS)
    return False if is_pair or key(source) == key(target) or (kinds[0] & kinds[1]) - {""} else None


def is_known_name(name: str) -> bool:
    known = LABEL_NAMES | SPLIT_NAMES | TEXT_NAMES | {"weight", "feature", "features", "category", "source"}
    return is_id_name(name) or key(name) in known


def split_part(name: str) -> str | None:
    """train, val or test, for names such as `train_mask`, `idx_val`, `is_test` and `valid_mask_3`."""
    rest = [word for word in words(name) if word not in _SPLIT_FILLERS and not word.isdecimal()]
    return SPLIT_WORDS.get(rest[0]) if len(rest) == 1 else None


def end_columns(names: Sequence[str]) -> tuple[int, int] | None:
    return next(end_pairs(names), None)


def end_pairs(names: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The places of each two names that differ only as source and target do, the plainest first."""
    for level, sides in enumerate(_END_WORDS):
        source: dict[frozenset[str], int] = {}
        target: dict[frozenset[str], int] = {}
        for place, name in enumerate(names):
            own = frozenset(words(name))
            for found, side in zip((source, target), sides, strict=True):
                stem = own - side
                is_clear = level != 1 or (stem <= _NODE_WORDS and bool(stem or own <= {"u", "v", "i", "j"}))
                if len(own & side) == 1 and not stem & EDGE_DETAILS and is_clear:
                    found.setdefault(stem, place)
        shared = sorted((stem for stem in source if stem in target), key=lambda stem: not stem <= _NODE_WORDS)
        yield from ((source[stem], target[stem]) for stem in shared)


def original(name: str) -> str:
    """The key of a column, or of the one that it repeats, as pandas's `fraud.1` does."""
    return key(name.removesuffix(".1"))
