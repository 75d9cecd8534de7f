"""The lines of a user's table while they are being cleaned."""

import logging
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from pricerec_core.data.report import Report
from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import option
from pricerec_core.shop.reading.platforms import Platform
from pricerec_core.shop.reading.tables import FILE, Table

_IDS = ("user", "item")
_MOSTLY_DISTINCT = ("time", "order")  # nothing is saved by parsing each of their spellings once


class Lines:
    """The chosen columns of a table, each under its role, with a report of the lines that are dropped."""

    def __init__(self, table: Table, positions: Mapping[str, int], platform: Platform | None = None) -> None:
        self.platform = platform or Platform()
        self.names = {role: table.columns[position] for role, position in positions.items()}
        cells = table.read(sorted(set(positions.values())))
        self.frame = pd.DataFrame({role: cells[position] for role, position in positions.items()}, copy=False)
        # Finding each text column's distinct values is most of the work, and threads can share it.
        text = [role for role in positions if role not in _MOSTLY_DISTINCT and self.frame[role].dtype == "str"]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            encoded = list(pool.map(values.categorical, [self.frame[role] for role in text]))
        for role, column in zip(text, encoded, strict=True):
            self[role] = column

        ids = [role for role in _IDS if role in self] or list(positions)[:1]
        for role in ids:
            self[role] = values.labels(self[role])
        no_ids = self.frame[self.frame[ids].isna().all(axis=1)]
        blank = no_ids.index[no_ids.apply(values.is_empty).all(axis=1)] if len(no_ids) else []
        self.frame = self.frame.drop(blank) if len(blank) else self.frame
        if FILE in cells:
            self[FILE] = cells[FILE]
        self.report = Report(len(self.frame), dict(self.names), platform=self.platform.name or None)
        is_header = pd.concat([self[role] == self.names[role] for role in ids], axis=1).all(axis=1)
        self.drop({"the header again": is_header})

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, role: str) -> bool:
        return role in self.frame

    def __getitem__(self, role: str) -> pd.Series:
        """The role's column, under the name that it has in the file, which is what messages should call it."""
        return self.frame[role].rename(self.names.get(role))

    def __setitem__(self, role: str, column: object) -> None:
        self.frame[role] = column

    def borrow(self, role: str, name: str, column: object, table: str) -> None:
        """Take a role from the column `name` of another table."""
        self[role], self.names[role], self.report.columns[role] = column, name, f"{name} ({table})"

    def note(self, text: str) -> None:
        self.report.notes.append(text)

    def drop(self, reasons: dict[str, pd.Series]) -> None:
        self.frame = self.report.drop(self.frame, reasons)
        require(len(self), f"No usable line is left. {'; '.join(self.report.losses()) or 'There is only a header'}.")

    def parse_money(self, role: str, decimal: str | None, currency: str | None) -> None:
        """Amounts in different currencies cannot be compared, so all but the chosen one are dropped."""
        self[role], signs = values.amounts(self[role], decimal)
        if "currency" in self:
            named = values.labels(self["currency"])
            codes = named.cat.categories.to_series().pipe(values.currency_code)
            # A column of currencies outranks the signs, as $ stands for many.
            signs = named.map(codes) if signs is None or named.nunique() > 1 or signs.nunique() < 2 else signs
        found = sorted(signs.dropna().unique()) if signs is not None else []
        if signs is not None and currency and found:
            wanted = values.currency_code(pd.Series([currency]))[0]
            require(wanted in found, f"No amount is in {currency}. The currencies are {', '.join(found)}.")
            self.drop({"another or no currency": (signs != wanted) & (signs.notna() | (len(found) > 1))})
        elif len(found) > 1:
            keep = option("currency", found[0])
            raise InputError(f"The amounts mix currencies: {', '.join(found[:9])}. Keep one with {keep}.")

    def finish(self) -> Report:
        if self.report.left_out:
            logging.getLogger("pricerec.reading").warning("Lines left out: %s.", "; ".join(self.report.losses()))
        return self.report
