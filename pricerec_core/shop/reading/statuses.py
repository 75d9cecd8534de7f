"""A line counts only if it is a completed sale. These are the words that say so, or say otherwise."""

import re
import shlex
import unicodedata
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
    "click clicked impression search cart addtocart basket wishlist fav favorite favourite like begin started"
)
_SALE_WORDS = (
    "complete completed paid processing processed shipped shipping unshipped dispatched despatched sent delivered "
    "delivery transit fulfilled unfulfilled invoiced invoice confirmed approved accepted authorized authorised "
    "captured settled success successful succeeded done finished collected picked packed received resolved purchase "
    "purchased buy bought sale sales sold transaction payment order ordered placed ok"
)
_FILLERS = "wc by to for in out up buyer customer partial partially partly fully item checkout"


def meaning(status: str, not_sales: Collection[str] = ()) -> Meaning:
    """What a status or an event says about a line.

    >>> [meaning(status).name for status in ("wc-completed", "Shipped - Returned to Seller", "addToCart", "new")]
    ['SALE', 'UNDONE', 'NO_SALE', 'UNKNOWN']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", status[:200]))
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
    wanted: list[str]

    @property
    def role(self) -> str:
        """What `Lines` calls the column, beside any other role that it has."""
        return f"keep {self.column}"

    def position(self, table: Table) -> int:
        found = called(table.columns, self.column)
        require(len(found) == 1, f"There is no single column {self.column!r} to keep values of: {table.columns[:100]}.")
        return found[0]

    def matches(self, cells: pd.Series) -> pd.Series:
        text = values.labels(cells, ids=False)
        spellings, wanted = text.cat.categories, [value.strip().casefold() for value in self.wanted]
        kept = text.isin(spellings[spellings.str.casefold().isin(wanted)]) | (text.isna() & ("" in wanted))
        require(
            kept.any(), f"No line's {cells.name} is one of {self.wanted}. It has values such as {list(spellings[:9])}."
        )
        return kept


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
    """Apply the choices that are not about a status. `judge_statuses` applies those that are."""
    statuses = [lines.names[role] for role in STATUS_ROLES if role in lines]
    for choice in choices:
        if (name := lines.names[choice.role]) not in statuses:
            lines.drop({f"a value of {name} that is not kept": ~choice.matches(lines[choice.role])})


def judge_statuses(lines: Lines, choices: list[Kept]) -> None:
    """Drop what never was a sale. What is `undone` or `is_refund` is only marked, as refunds must first be matched."""
    lines["undone"] = values.is_set(lines["cancelled"]) if "cancelled" in lines else False
    lines["is_refund"] = False
    chosen = {lines.names[choice.role]: choice for choice in choices}
    for role in (role for role in STATUS_ROLES if role in lines):
        name = lines.names[role]
        status = values.labels(lines[role], ids=False)
        status = status.mask(values.is_empty(status)).cat.remove_unused_categories().rename(name)
        words: dict[Meaning, list[str]] = {kind: [] for kind in Meaning}
        for word in status.cat.categories:
            words[meaning(word, lines.platform.not_sales)].append(word)
        is_undone = status.isin(words[Meaning.UNDONE])
        if name in chosen:
            is_kept = chosen[name].matches(status)
            is_undone &= ~is_kept
            no_sale = {f"a value of {name} that is not kept": ~is_kept & ~is_undone}
        elif words[Meaning.UNKNOWN]:
            raise _question(status, words)
        else:
            listed = ", ".join(sorted(words[Meaning.NO_SALE])[:6])
            no_sale = {f"{name} saying no sale: {listed}": status.isin(words[Meaning.NO_SALE])}
        # An event is a line of its own, which takes back an earlier one. A status is about the sale itself.
        mark = "is_refund" if role == "event" else "undone"
        lines[mark] = lines[mark] | is_undone
        lines.drop(no_sale)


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
