"""What the names of columns, keys and files say about their contents."""

import re
from collections.abc import Sequence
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

_NODE_WORDS = vocabulary("id node nodeid vertex idx index user protein gene")
_DATE_WORDS = vocabulary("date datetime timestamp dob birthdate birthday")
_DATE_ENDINGS = vocabulary("at on since created updated modified joined registered born")
_SPLIT_FILLERS = vocabulary("mask masks idx index indices ids id is in set nodes node split")
_END_WORDS = (
    (vocabulary("source src from fromnodeid origin"), vocabulary("target dst dest destination to tgt trg tonodeid")),
    (vocabulary("1 a i u"), vocabulary("2 b j v")),
    (
        vocabulary("start head citing parent sender follower row"),
        vocabulary("end tail cited child receiver recipient followee followed col"),
    ),
)
_NEO4J_FIELD = re.compile(r".*:(ID|START_ID|END_ID|LABEL|TYPE|IGNORE)(\(.*\))?(\{.*\})?", re.IGNORECASE)
_NEO4J_TYPE = re.compile(r":(int|long|float|double|boolean|byte|short|char|string)(\[\])?$", re.IGNORECASE)


@lru_cache(maxsize=2**15)
def words(name: str) -> tuple[str, ...]:
    """`FromNodeId` and `from_node_id` have the same words. A Neo4j field such as `movie:ID` counts as its kind."""
    field = _NEO4J_FIELD.fullmatch(name)
    plain = field.group(1) if field else _NEO4J_TYPE.sub("", name)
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


def is_known_name(name: str) -> bool:
    known = LABEL_NAMES | SPLIT_NAMES | TEXT_NAMES | {"weight", "feature", "features", "category", "source"}
    return is_id_name(name) or key(name) in known


def split_part(name: str) -> str | None:
    """train, val or test, for names such as `train_mask`, `idx_val`, `is_test` and `valid_mask_3`."""
    rest = [word for word in words(name) if word not in _SPLIT_FILLERS and not word.isdecimal()]
    return SPLIT_WORDS.get(rest[0]) if len(rest) == 1 else None


def end_columns(names: Sequence[str]) -> tuple[int, int] | None:
    """The places of two names that differ only as source and target do."""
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
        if shared := [stem for stem in source if stem in target]:
            stem = min(shared, key=lambda stem: not stem <= _NODE_WORDS)
            return source[stem], target[stem]
    return None
