"""A file as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pricerec_core as pr
from pricerec_core.data.streams import Limit
from pricerec_core.shop.reading import delimited, tables, values

ORDERS = pd.DataFrame(
    [
        ("007", "A-1", "2024-01-02 09:30:00", "1", "1234.50", "Café, tea"),
        ("7", "A-1", "2024-01-13 17:05:00", "2", "1234.50", "Café, tea"),
        ("NA", "0042", "2024-03-01 00:00:00", "3", "2.25", "Soap"),
        ("null", '12" pan', "2024-05-31 23:59:00", "1", "19.00", "=Kitchen"),
    ],
    columns=["Customer ID", "SKU", "Order Date", "Quantity", "Unit Price", "Category"],
)
WHEN, PRICE = pd.to_datetime(ORDERS["Order Date"]), ORDERS["Unit Price"].astype(float)
CSV = ORDERS.to_csv(index=False)
HEADER, *LINES = CSV.splitlines()


def changed(**columns):
    return ORDERS.assign(**{name.replace("_", " "): value for name, value in columns.items()})


def assert_clean(data):
    found = data.to_frame().sort_values("time")
    assert found[["user", "item", "category"]].to_numpy().tolist() == ORDERS.iloc[:, [0, 1, 5]].to_numpy().tolist()
    assert (found["time"].tolist(), found["price"].tolist()) == (WHEN.tolist(), PRICE.tolist())


@pytest.fixture
def read(tmp_path):
    def read(content, name="orders.csv", **options):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return pr.read_purchases(tmp_path / name, **options)

    return read


def spelled(pattern):
    return changed(Order_Date=WHEN.dt.strftime(pattern))


def priced(pattern, swap=False):
    text = PRICE.map(pattern.format)
    return changed(Unit_Price=text.str.translate(str.maketrans(",.", ".,")) if swap else text)


SAME = {
    "clean": CSV,
    "byte-order mark": "\ufeff" + CSV,
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last newline": CSV.rstrip(),
    "semicolons and decimal commas": priced("{:,.2f}", swap=True).to_csv(index=False, sep=";"),
    "tabs": ORDERS.to_csv(index=False, sep="\t"),
    "pipes": ORDERS.to_csv(index=False, sep="|"),
    "all quoted": ORDERS.to_csv(index=False, quoting=1),
    "spaces after commas": ORDERS.to_csv(index=False, quoting=1).replace('","', '", "'),
    "blank rows": f"\n\n{HEADER}\n\n" + "\n,,,,,\n \n".join(LINES) + "\n\n",
    "a title": f'Orders; by "date", 2024\nsep=,\n\n{CSV}',
    "a footer": f"{CSV}Total,,,7,,\nExported by the shop",
    "two exports joined": "\n".join([HEADER, *LINES[:2], HEADER, *LINES[2:]]),
    "trailing separators": "\n".join([HEADER, *(line + ",," for line in LINES)]),
    "notes on several lines": changed(Note='say "hi",\nthen go'),
    "other names": ORDERS.set_axis(["user_id", " productID", "TIMESTAMP", "qty", "unit-price (€)", "category"], axis=1),
    "padded ids": changed(SKU=" " + ORDERS["SKU"] + " "),
    "ids guarded for Excel": changed(Customer_ID='="' + ORDERS["Customer ID"] + '"'),
    "no-break spaces in ids": changed(SKU=ORDERS["SKU"].str.replace(" ", "\u00a0")),
    "exponents": priced("{:.4E}"),
    "full-width digits": changed(Quantity="\uff11"),
    "decomposed accents": changed(Category=ORDERS["Category"].str.normalize("NFD")),
    "line totals": changed(Line_Total=PRICE * [1, 2, 3, 1]).drop(columns="Unit Price"),
    "totals too": changed(Total=PRICE * [1, 2, 3, 1]),
    "dollars": priced("${:,.2f}"),
    "euros": priced("{:,.2f}\u00a0€", swap=True),
    "codes": priced("USD {}"),
    "day first": spelled("%d/%m/%Y %H:%M"),
    "month first": spelled("%m/%d/%y %I:%M %p"),
    "dots": spelled("%d.%m.%Y %H:%M:%S"),
    "slashes": spelled("%Y/%m/%d %H:%M"),
    "month names": spelled("%B %d, %Y %I:%M %p"),
    "short month names": spelled("%d-%b-%y %H:%M"),
    "compact": spelled("%Y%m%d%H%M%S"),
    "zulu": spelled("%Y-%m-%dT%H:%M:%S.000Z"),
    "zones": changed(Order_Date=WHEN.dt.tz_localize("UTC").dt.tz_convert("America/New_York").dt.strftime("%F %T %z")),
    "zones in words": changed(Order_Date=(WHEN + pd.Timedelta("2h")).dt.strftime("%a %b %d %Y %T GMT+0200 (CEST)")),
    "short zones": changed(Order_Date=(WHEN - pd.Timedelta("5h")).dt.strftime("%F %T UTC-5")),
    "half-hour zones": changed(Order_Date=(WHEN + pd.Timedelta("330min")).dt.strftime("%F %T GMT+5:30")),
    "the afternoon first": spelled("%Y-%m-%d %I:%M %p")[::-1],
    "a very long cell": changed(Note=["x" * 200_000 + "\ny", "", "", ""]),
    "an address on several lines": changed(Note="1 High St, Flat 2, Soho,\nLondon, W1, UK, Europe, Earth, Sol, MW"),
    "an event log's names": ORDERS.rename(columns={"Order Date": "event_time", "Category": "category_code"}),
    "a warehouse's names": ORDERS.set_axis(["CUSTOMERNAME", "SKU", "t_dat", "QTY", "PRICEEACH", "PRODUCTLINE"], axis=1),
    "Unix seconds": changed(Order_Date=WHEN.dt.as_unit("s").astype("int64")),
    "Unix milliseconds": changed(Order_Date=WHEN.dt.as_unit("ms").astype("int64")),
    "spreadsheet days": changed(Order_Date=(WHEN - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)),
}


@pytest.mark.parametrize("name", SAME)
def test_ways_of_saving_that_change_nothing(name, read):
    assert_clean(read(SAME[name]))


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "jsonl", "jsonl.gz", "parquet", "xlsx"])
def test_formats(suffix, tmp_path):
    path, typed = tmp_path / f"orders.{suffix}", changed(Order_Date=WHEN, Unit_Price=PRICE, Category=ORDERS["Category"])
    if suffix == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"About": ["our orders"]}).to_excel(book, sheet_name="notes")
            typed.to_excel(book, sheet_name="orders", index=False, startrow=2, startcol=1)
            book.sheets["orders"]["G7"].data_type = "s"
    elif suffix == "parquet":
        typed.to_parquet(path)
    elif "jsonl" in suffix:
        typed.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        typed.to_csv(path, index=False)
    assert_clean(pr.read_purchases(path))


def test_a_frame_is_read_like_a_file_and_left_unchanged():
    frame = changed(Order_Date=WHEN.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), Unit_Price=PRICE)
    before = frame.copy()
    assert_clean(pr.read_purchases(frame))
    assert_clean(pr.read_purchases(frame.set_index("Customer ID").astype({"SKU": "category"})))
    pd.testing.assert_frame_equal(frame, before)


EARLY = WHEN.map(lambda time: time.replace(day=min(time.day, 9)))
ASKS = {
    "day or month": (changed(Order_Date=EARLY.dt.strftime("%d/%m/%Y")), "Line 2.*day-first or month-first.*--dates"),
    "day or year": (spelled("%y-%m-%d"), "day-first or year-first"),
    "both orders": (changed(Order_Date=["13/01/2024", "01/13/2024", "14/01/2024", ""]), "Line 3.*not day-first"),
    "no such day": (changed(Order_Date="2024-02-30"), "Line 2.*'2024-02-30'.*not a date"),
    "only a time": (changed(Order_Date="10:30"), "not a date"),
    "digits with the day first": (changed(Order_Date=[31012024, 1022024, 2022024, 3022024]), "not a date.*unit"),
    "thousands or decimals": (changed(Unit_Price=["1.234", "5", "6", "7"]), "'1.234'.*--decimal"),
    "both marks": (changed(Unit_Price=["1.5", "2.5", "3,5", "7"]), "Line 4.*'3,5'"),
    "words": (changed(Unit_Price=["1", "2", "call us", "3"]), "Line 4.*'call us'.*not a number"),
    "infinity": (changed(Unit_Price="1e999"), "not a finite"),
    "signs": (changed(Unit_Price=["$1", "€2", "$3", "$4"]), "mix currencies: EUR, USD.*--currency"),
    "a currency column": (changed(Currency=["CAD", "usd", "USD", "USD"]), "mix currencies: CAD, USD"),
    "unit or total": (ORDERS.rename(columns={"Unit Price": "Price"}), "--price-is"),
    "two candidates": (changed(User_ID="x"), "Several.*'Customer ID', 'User ID'.*--user"),
    "no candidate": (ORDERS.rename(columns={"SKU": "Thing"}), "No column looks like the item.*'Thing'.*--item"),
    "rounded ids": (changed(SKU="4.00638E+12"), "rounded"),
    "an unquoted comma": (CSV.replace('"Café, tea"', "Café, tea"), "Line 2.*7 fields"),
    "an open quote": (changed(Note="x").to_csv(index=False).replace("Soap,x", 'Soap,"x'), "Line 4.*quotation mark"),
    "cp1252": (CSV.encode("cp1252"), "--encoding"),
    "UTF-16": (CSV.encode("utf-16"), "--encoding"),
    "SQLite": (b"SQLite format 3\0\x10\0\xff", "an SQLite database"),
    "a placeholder date": (changed(Order_Date=["2024-01-01", "9999-12-31"] * 2), "Line 3.*not a date"),
    "empty": ("", "empty"),
    "only a header": (HEADER, "only a header"),
    "only guests": (changed(Customer_ID=""), "4 with no user id"),
}


@pytest.mark.parametrize("name", ASKS)
def test_what_is_ambiguous_or_broken_is_named(name, read):
    with pytest.raises(pr.InputError, match=ASKS[name][1]):
        read(ASKS[name][0])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CSV.encode("cp1252"), {"encoding": "cp1252"}),
        (CSV.encode("utf-16"), {"encoding": "utf-16"}),
        (spelled("%y-%m-%d %H:%M"), {"dates": "%y-%m-%d %H:%M"}),
        (ORDERS.rename(columns={"Unit Price": "Price"}), {"price_is": "unit"}),
        (changed(Amount=PRICE * [1, 2, 3, 1]), {"price": "amount", "price_is": "total"}),
        (changed(User_ID="x"), {"user": "Customer ID"}),
        (priced("{:.3f}", swap=True), {"decimal": ","}),
        (pd.concat([priced("${}"), priced("€{}").assign(SKU="other")]), {"currency": "$"}),
    ],
)
def test_options_settle_it(content, options, read):
    assert_clean(read(content, **options))


@pytest.mark.parametrize(("dates", "month"), [("day-first", 2), ("month-first", 1)])
def test_the_order_of_day_and_month_can_be_given(dates, month, read):
    assert read(changed(Order_Date="01/02/2024"), dates=dates).rows["time"][0].month == month


def test_what_is_left_out_is_reported_with_its_lines(read, caplog):
    caplog.set_level("WARNING", "pricerec")  # the commands raise it
    odd = [
        ",A-1,2024-02-02,1,5,x,paid",
        "",
        "8,A-1,2024-02-02,-1,5,x,paid",
        "8,A-1,2024-02-02,1,(5.00),x,paid",
        "8,A-1,2024-02-02,1,,x,paid",
        "8,A-1,2024-02-02,1,0,x,paid",
        "8,A-1,,1,5,x,paid",
        "8,A-1,2024-02-02,1,5,x,Refunded",
    ]
    data = read("A title\n" + changed(Status="paid").to_csv(index=False) + "\n".join(odd))
    assert_clean(data)
    assert {reason: entry["examples"] for reason, entry in data.report.left_out.items()} == {
        "no user id": [7],
        "a refund or no units": [9, 10],
        "no price": [11],
        "a price of zero": [12],
        "no date": [13],
        "a refunded or cancelled status": [14],
    }
    assert data.report.lines == 11
    assert "2 with a refund" in caplog.text


def test_ids_that_passed_through_floats_lose_their_point_only_if_all_did(read):
    assert read(changed(Customer_ID=["1.0", "20.0", "", "1.0"])).users.tolist() == ["1", "20"]
    assert read(changed(Customer_ID=["1.0", "1", "1.1", "1"])).users.tolist() == ["1", "1.0", "1.1"]


def test_day_numbers_keep_their_order():
    assert pr.read_purchases(changed(Order_Date=[3, 0, 700, 1])).to_frame().sort_values("time")["user"].tolist() == [
        "7",
        "null",
        "007",
        "NA",
    ]


def test_categories_may_be_missing(read):
    data = read(ORDERS.drop(columns="Category"))
    assert data.summary()["categories"] == 1
    assert "one category" in str(data.report)
    gaps = read(changed(Category=["", "Tea", "", "Pans"])).catalogue["category"]
    assert gaps.to_dict() == {"A-1": "Tea", "0042": "(no category)", '12" pan': "Pans"}


@pytest.mark.parametrize("typed", ["green tea", "Green\u00a0Tea", "Green  Tea.", "\uff27reen Tea"])
def test_a_category_typed_another_way_is_the_same_category(typed, read):
    orders = changed(Category=["Green Tea", "Green Tea", typed, ""])
    data = read(orders)
    assert data.catalogue["category"].to_dict() == {"A-1": "Green Tea", "0042": "Green Tea", '12" pan': "(no category)"}
    assert f"{typed!r} as 'Green Tea'" in str(data.report)
    assert read(orders.rename(columns={"Category": "Category ID"})).catalogue["category"]["0042"] == typed


def test_items_may_be_in_a_second_table(read, tmp_path):
    orders, items = ORDERS.iloc[:, :4], ORDERS[["SKU", "Unit Price", "Category"]]
    items.set_axis(["Product ID", "Price", "Category"], axis=1).to_csv(tmp_path / "items.csv")
    assert_clean(read(orders, items=tmp_path / "items.csv"))
    assert_clean(read(ORDERS.drop(columns="Category"), items=items.drop(columns="Unit Price")))
    assert read(orders, items=items[:2]).report.left_out["no price"]["lines"] == 2
    with pytest.raises(pr.InputError, match="again, differently"):
        read(orders, items=items.assign(Category=list("abcd")))
    with pytest.raises(pr.InputError, match="no item id in common"):
        read(orders, items=items.assign(SKU=list("abcd")))


@pytest.mark.parametrize("name", ["x.csv.gz", "x.zip", "x.xlsx", "x.parquet", "x.jsonl", "x.csv.xz"])
def test_a_file_that_is_not_what_its_name_says(name, read):
    with pytest.raises(pr.InputError, match=name):
        read(CSV, name)


def test_a_truncated_archive_is_not_read_in_part(read):
    with pytest.raises(pr.InputError, match="cannot be read"):
        read(
            gzip.compress((CSV + "".join(f"{n},x,2024-01-01,1,1,x\n" for n in range(50_000))).encode())[:-99],
            "x.csv.gz",
        )


@pytest.mark.parametrize("cut", [True, False])
def test_the_process_exits_after_a_fault_in_a_large_file(cut, tmp_path):
    packed = gzip.compress((CSV + (LINES[2] + "\n") * 10**6).encode(), 1)
    (tmp_path / "x.csv.gz").write_bytes(packed[: len(packed) // 2] if cut else packed)
    script = (
        "from pricerec_core.shop.reading import exports, tables;"
        "tables.LIMIT = tables.Limit(lines=900_000); exports.read_purchases(r'{}')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script.format(tmp_path / "x.csv.gz")], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1
    assert ("cannot be read" if cut else "900,000 lines, the limit") in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["CRLF", "CR", "no last newline", "a title", "notes on several lines"])
def test_a_file_is_read_the_same_in_small_blocks(name, encoding, read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 131)
    text = SAME[name] if isinstance(SAME[name], str) else SAME[name].to_csv(index=False)
    assert_clean(read(text.encode(encoding), encoding=encoding))


def test_a_workbook_with_swapped_days_and_months_is_refused(tmp_path):
    cells = [pd.Timestamp("2024-02-01"), "13/01/2024", pd.Timestamp("2024-01-03"), "31/05/2024"]
    changed(Order_Date=cells).to_excel(tmp_path / "orders.xlsx", index=False)
    with pytest.raises(pr.InputError, match=r"Line 3: '13/01/2024'.*swapped the day and month"):
        pr.read_purchases(tmp_path / "orders.xlsx")
    cells[0] = pd.Timestamp("2024-02-20")  # no spreadsheet made this by swapping
    assert pr.read_purchases(changed(Order_Date=cells)).rows["time"].max() == pd.Timestamp("2024-05-31")


def test_limits_hold_for_packed_files_too(read, monkeypatch, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(tables.LIMIT.size + 1)
    with pytest.raises(pr.InputError, match="limit of 5 GB"):
        pr.read_purchases(tmp_path / "huge.csv")
    monkeypatch.setattr(tables, "LIMIT", Limit(size=10**6))
    with pytest.raises(pr.InputError, match="limit"):
        read(gzip.compress((CSV + (LINES[0] + "\n") * 10**5).encode()), "x.csv.gz")
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("b.csv", CSV)
    with pytest.raises(pr.InputError, match="2 files"):
        pr.read_purchases(tmp_path / "two.zip")


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "£{}", "{} kr"]),
)
def test_amounts_survive_any_usual_spelling(cents, marks, pattern):
    text = [pattern.format(f"{value / 100:,.2f}".translate(str.maketrans(",.", marks))) for value in cents]
    assert values.amounts(pd.Series(text))[0].tolist() == [value / 100 for value in cents]


def test_ratings(tmp_path):
    lines = [
        "User;Business;Stars;Spent;Date",
        "007;a;4,5;30,50 €;2024-02-01",
        "007;a;1;;2024-01-01",
        "7;a;3;0;2024-01-01",
        "7;b;;9;",
    ]
    (tmp_path / "reviews.csv").write_text("\n".join(lines), encoding="utf-8")
    data = pr.read_ratings(tmp_path / "reviews.csv", scale=(1, 5))
    assert data.to_frame().fillna(0).to_numpy().tolist() == [["007", "a", 4.5, 30.5], ["7", "a", 3, 0]]
    assert data.report.left_out == {"no rating": {"lines": 1, "examples": [5]}}
    with pytest.raises(pr.InputError, match="outside the scale"):
        pr.read_ratings(tmp_path / "reviews.csv", scale=(1, 4))


def test_the_example_export_agrees_with_plain_pandas():
    path = Path(__file__).parents[1] / "examples" / "orders.csv"
    usable = pd.read_csv(path, dtype={"Customer ID": str}).dropna().query("Quantity > 0")
    first = usable.sort_values("Order Date").groupby(["Customer ID", "SKU"])["Unit Price"].first()
    assert pr.read_purchases(path).to_frame().set_index(["user", "item"])["price"].to_dict() == first.to_dict()
