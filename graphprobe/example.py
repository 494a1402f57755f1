"""Made-up accounts and transactions, to try graphprobe on tables without data of your own."""

from pathlib import Path

import numpy as np
import pandas as pd

from graphprobe import progress
from graphprobe.errors import InputError, require_count
from graphprobe.files import PathLike, writing

_TABLES = ("accounts", "transactions", "accounts_next_month", "transactions_next_month")
_FRAUD_SHARE, _NEW_SHARE = 0.08, 0.1
_PAYMENTS = 10  # for each account
_RING, _HOUSEHOLD = 6, 3  # accounts that use one device in a ring, and that live at one address
_TOWN, _LOCAL_SHARE = 50, 0.6  # accounts in a town, and the payments that stay there
_START, _DAYS, _NEXT_MONTH = np.datetime64("2025-01-01T00:00:00"), 181, 31
_DAY = 86_400


def example_tables(output: PathLike | None = None, *, accounts: int = 5000, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Accounts, one in twelve of them fraudulent, and their payments. All of it is made up.

    Fraud shows a little in an account's own columns, and more in the graph: rings share devices, and fraudulent
    accounts receive small amounts and send large ones. Addresses tell nothing. Most payments stay in a town, so links
    can be predicted too.

    Parameters
    ----------
    output
        A folder in which to write each table as a CSV file. No file is overwritten.
    accounts
        How many accounts have a label. Next month has a tenth more.
    seed
        The same seed gives the same tables.

    Returns
    -------
    dict
        The DataFrames `accounts` and `transactions`, and `accounts_next_month` and `transactions_next_month`, which
        add new accounts and payments and have no labels.

    Examples
    --------
    >>> len(example_tables(accounts=100)["accounts_next_month"])
    110
    """
    require_count("accounts", accounts, least=100, most=5_000_000)
    require_count("seed", seed, least=0, most=2**63 - 1)
    paths = {} if output is None else _new_files(Path(output))
    random, count = np.random.default_rng(seed), round(accounts * (1 + _NEW_SHARE))
    fraud = random.random(count) < _FRAUD_SHARE
    people = _accounts(fraud, random)
    payments = _transactions(fraud, accounts, random)
    is_past = payments["time"] < _START + _DAYS * _DAY
    payments = payments.assign(**{end: people["account"].to_numpy()[payments[end]] for end in ("payer", "payee")})
    labelled = people[:accounts].assign(fraud=np.where(fraud[:accounts], "yes", "no"))
    tables = dict(zip(_TABLES, (labelled, payments[is_past], people, payments), strict=True))
    for name, path in paths.items():
        with writing(path) as draft:
            tables[name].to_csv(draft, index=False)
    if paths:
        progress.note(f"Wrote {', '.join(path.name for path in paths.values())} in {output}.")
    return tables


def _accounts(fraud: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    count = len(fraud)
    in_ring = random.random(count) < np.where(fraud, 0.5, 0.01)
    rings = 1 + int(in_ring.sum()) // _RING
    device = np.where(in_ring, random.integers(rings, size=count), rings + random.integers(count // 2, size=count))
    income = random.lognormal(10.4 - 0.25 * fraud, 0.6).round(-2)
    return pd.DataFrame(
        {
            "account": _names("A", random.permutation(count)),
            "age": random.normal(44 - 5 * fraud, 13).clip(18, 90).astype(int),
            "income": np.where(random.random(count) < 0.05, np.nan, income),
            "plan": random.choice(["basic", "plus", "business"], count, p=[0.6, 0.3, 0.1]),
            "device": _names("D", random.permutation(rings + count)[device]),
            "address": _names("H", random.integers(count // _HOUSEHOLD, size=count)),
        }
    )


def _transactions(fraud: np.ndarray, old: int, random: np.random.Generator) -> pd.DataFrame:
    """The accounts from `old` on join in the next month, and are then as active as the others have been."""
    count, rows = len(fraud), _PAYMENTS * len(fraud)
    fame = random.pareto(2.5, count) + 1
    payer, payee = random.integers(count, size=rows), random.choice(count, rows, p=fame / fame.sum())
    towns = count // _TOWN
    payee = np.where(random.random(rows) < _LOCAL_SHARE, payer % towns + towns * (payee % _TOWN), payee)
    amount = random.lognormal(3.5 + 0.3 * fraud[payer] - 0.3 * fraud[payee], 1).round(2)
    is_new = np.maximum(payer, payee) >= old
    seconds = np.where(
        is_new, _DAYS * _DAY + random.integers(_NEXT_MONTH * _DAY, size=rows), random.integers(_DAYS * _DAY, size=rows)
    )
    table = pd.DataFrame({"payer": payer, "payee": payee, "amount": amount, "time": _START + seconds})
    return table[payer != payee].sort_values("time", ignore_index=True)


def _names(prefix: str, numbers: np.ndarray) -> np.ndarray:
    return np.char.add(prefix, numbers.astype(str))


def _new_files(folder: Path) -> dict[str, Path]:
    paths = {name: folder / f"{name}.csv" for name in _TABLES}
    if taken := [path for path in paths.values() if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    return paths
