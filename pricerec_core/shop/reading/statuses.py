"""A line counts only if it is a completed sale. These are the words that say so, or say otherwise."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import pandas as pd

from pricerec_core.data.ids import id_list
from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import called
from pricerec_core.shop.reading.lines import Lines
from pricerec_core.shop.reading.tables import Table

STATUS_ROLES = ("status", "payment", "line_status", "event")


class Meaning(Enum):
    SALE = auto()
    UNDONE = auto()  # a sale that was refunded or cancelled
    NO_SALE = auto()  # it never was one, or is not one yet
    UNKNOWN = auto()


# Whole phrases that are sales, although one of their words says otherwise.
_SALE_PHRASES = re.compile(
    r"(partial|partially|partly|part) (refund|refunded|return|returned)|(no|not) (refund|return|cancel)\w*|"
    r"(awaiting|pending) (shipment|shipping|fulfil+ment|pickup|pick up|delivery|dispatch)|not (shipped|delivered)"
)
_UNDONE_WORD = re.compile(r"(refund|return|cancel|void|charge ?back|revers)\w*|rto")
_NO_SALE_WORDS = (
    "failed failure fail fraud draft pending awaiting hold holded onhold unpaid not declined denied rejected expired "
    "abandoned incomplete unavailable trash deleted test quote review disputed error lost view viewed pageview pv "
    "click clicked impression search cart addtocart basket wishlist fav favorite favourite like checkout"
)
_SALE_WORDS = (
    "complete completed paid processing processed shipped shipping unshipped dispatched despatched sent delivered "
    "delivery transit fulfilled unfulfilled invoiced invoice confirmed approved accepted authorized authorised "
    "captured settled success successful succeeded done finished collected picked packed received resolved purchase "
    "purchased buy bought sale sales sold transaction payment order ordered placed ok"
)
_FILLERS = "wc by to for in out up buyer customer partial partially partly fully item"


def meaning(status: str, not_sales: Collection[str] = ()) -> Meaning:
    """What a status or an event says about a line.

    >>> [meaning(status).name for status in ("wc-completed", "Shipped - Returned to Seller", "addToCart", "new")]
    ['SALE', 'UNDONE', 'NO_SALE', 'UNKNOWN']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", status[:200])
    words = [word for word in re.findall(r"[^\W_]+", spaced.casefold()) if word != "wc"]
    if _SALE_PHRASES.fullmatch(" ".join(words)):
        return Meaning.SALE
    if any(_UNDONE_WORD.fullmatch(word) or word in not_sales for word in words):
        return Meaning.UNDONE
    if set(words).intersection(_NO_SALE_WORDS.split()):
        return Meaning.NO_SALE
    telling = set(words).difference(_FILLERS.split())
    return Meaning.SALE if telling and telling.issubset(_SALE_WORDS.split()) else Meaning.UNKNOWN


@dataclass(frozen=True)
class Kept:
    """The only values that the user wants of a column."""

    column: str
    values: list[str]

    @property
    def role(self) -> str:
        """What `Lines` calls the column, beside any other role that it has."""
        return f"keep {self.column}"

    def position(self, table: Table) -> int:
        found = called(table.columns, self.column)
        require(len(found) == 1, f"There is no single column {self.column!r} to keep values of: {table.columns[:100]}.")
        return found[0]


def values_to_keep(keep: Mapping[str, str | Iterable[str]] | Iterable[str] | None) -> list[Kept]:
    """From values by their column, or from texts such as "Status=paid"."""
    if isinstance(keep, Mapping):
        return [Kept(column, id_list(wanted).tolist()) for column, wanted in keep.items()]
    by_column = defaultdict(list)
    for text in id_list(keep or []):
        column, equals, value = text.partition("=")
        require(column and equals, f"Write what to keep as COLUMN=VALUE, not {text!r}.")
        by_column[column].append(value)
    return values_to_keep(by_column)


def keep_only(lines: Lines, choices: list[Kept]) -> None:
    for choice in choices:
        column, name = values.labels(lines[choice.role], ids=False), lines.names[choice.role]
        spellings = column.cat.categories
        wanted = [value.strip().casefold() for value in choice.values]
        kept = column.isin(spellings[spellings.str.casefold().isin(wanted)]) | (column.isna() & ("" in wanted))
        require(kept.any(), f"No line's {name} is one of {choice.values}. It has values such as {list(spellings[:9])}.")
        lines.drop({f"a value of {name} that is not kept": ~kept})


def judge_statuses(lines: Lines, settled: Collection[str]) -> None:
    """Drop what never was a sale, and mark what is `undone` or `is_refund`, as refunds must first be matched.

    `settled` names the columns that the user has chosen values of.
    """
    undone = values.is_set(lines["cancelled"]) if "cancelled" in lines else pd.Series(False, lines.frame.index)
    lines["undone"], lines["is_refund"] = undone, False
    for role in STATUS_ROLES:
        if role not in lines or lines.names[role] in settled:
            continue
        status = values.labels(lines[role], ids=False)
        status = status.mask(values.is_empty(status)).cat.remove_unused_categories()
        words: dict[Meaning, list[str]] = {kind: [] for kind in Meaning}
        for word in status.cat.categories:
            words[meaning(word, lines.platform.not_sales)].append(word)
        if words[Meaning.UNKNOWN]:
            raise _question(status.rename(lines.names[role]), words)
        # An event is a line of its own, which takes back an earlier one. A status is about the sale itself.
        mark = "is_refund" if role == "event" else "undone"
        lines[mark] = lines[mark] | status.isin(words[Meaning.UNDONE])
        listed = ", ".join(sorted(words[Meaning.NO_SALE])[:6])
        lines.drop({f"{lines.names[role]} saying no sale: {listed}": status.isin(words[Meaning.NO_SALE])})


def _question(status: pd.Series, words: dict[Meaning, list[str]]) -> InputError:
    unknown = words[Meaning.UNKNOWN][:9]
    counts = ", ".join(f"{word[:60]!r} ({(status == word).sum():,})" for word in unknown)
    example = [*words[Meaning.SALE], unknown[0][:60]]
    command = " ".join(f"--keep {shlex.quote(f'{status.name}={word}')}" for word in example)
    return InputError(
        f"Line {status.isin(unknown).idxmax()}: the column {status.name!r} has values that may or may not mean a "
        f"completed sale: {counts}. Name every value that does, as in keep={ {status.name: example} } (on the command "
        f"line: {command}). If the column is not about that, say that there is no status with status='' (--status '')."
    )
