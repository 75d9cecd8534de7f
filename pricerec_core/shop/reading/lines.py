"""The lines of a user's table while they are being cleaned."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from pricerec_core.data.report import Report
from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import option
from pricerec_core.shop.reading.tables import Table


class Lines:
    """The chosen columns of a table, with a report of the lines that are dropped from them."""

    def __init__(self, table: Table, positions: dict[str, int | None]) -> None:
        chosen = {role: position for role, position in positions.items() if position is not None}
        require(len(set(chosen.values())) == len(chosen), f"One column cannot play two roles: {list(chosen)}.")
        self.names = {role: table.columns[position] for role, position in chosen.items()}
        frame = table.read(list(chosen.values())).set_axis(list(chosen), axis=1)
        ids = [role for role in ("user", "item") if role in chosen]
        # Finding each text column's distinct values is most of the work, and threads can share it.
        text = [role for role in chosen if role != "time" and frame[role].dtype == "str"]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            frame = frame.assign(
                **dict(zip(text, pool.map(lambda role: values.categorical(frame[role]), text), strict=True))
            )
        self.frame = frame.assign(**{role: values.labels(frame[role].rename(self.names[role])) for role in ids})
        no_ids = self.frame[self.frame[ids].isna().all(axis=1)]
        blank = no_ids.index[no_ids.astype("str").fillna("").apply(lambda cells: cells.str.strip() == "").all(axis=1)]
        self.frame = self.frame.drop(blank) if len(blank) else self.frame
        self.report = Report(len(self.frame), dict(self.names))
        reasons = {
            "the header again": pd.concat([self.frame[role] == self.names[role] for role in ids], axis=1).all(axis=1)
        }
        self.drop(reasons | {f"no {role} id": self.frame[role].isna() for role in ids})

    def __contains__(self, role: str) -> bool:
        return role in self.frame

    def __getitem__(self, role: str) -> pd.Series:
        return self.frame[role].rename(self.names.get(role))

    def drop(self, reasons: dict[str, pd.Series]) -> None:
        self.frame = self.report.drop(self.frame, reasons)
        require(
            len(self.frame), f"No usable line is left. {'; '.join(self.report.losses()) or 'There is only a header'}."
        )

    def parse_money(self, role: str, decimal: str | None, currency: str | None) -> None:
        """Amounts in different currencies cannot be compared, so all but the chosen one are dropped."""
        self.frame[role], signs = values.amounts(self[role], decimal)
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
            logging.getLogger("pricerec").warning("Lines left out: %s.", "; ".join(self.report.losses()))
        return self.report
