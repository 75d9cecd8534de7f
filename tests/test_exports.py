"""Files as shop platforms write them: which lines are sales, to whom, of what, and at what price."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pricerec_core as pr
from tests.helpers import command

CASES = Path(__file__).parent / "fixtures" / "cases"
HEADER = "Customer ID,SKU,Order Date,Unit Price"


def bought(data):
    """Each pair's first price, by "customer item"."""
    rows = data.to_frame()
    return dict(zip(rows["user"] + " " + rows["item"], rows["price"].round(6), strict=True))


def case(number):
    return next(CASES.glob(f"{number:02}_*"))


@pytest.fixture
def write(tmp_path):
    def write(*lines, name="orders.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    return lambda *lines, **options: pr.read_purchases(write(*lines), **options)


RIGHT = {
    1: (None, {"u1 CABLE": 5}),
    4: ("Shopify", {"c@example.com TEA": 4}),
    5: ("Shopify", {"a@example.com RAMP": 40}),
    6: ("Amazon", {"a@example.com MUG": 10, "b@example.com MUG": 10}),
    7: ("WooCommerce", {"a@example.com MUG": 10, "b@example.com POT": 30, "c@example.com TEA": 4, "17 TEA": 4}),
    8: (None, {"c1 A": 10}),
    9: (None, {"c1 TEA": 4}),
    10: (None, {"ann@example.com MUG": 10, "ann@example.com TEA": 4}),
    12: ("Square", {"C1 Latte": 4, "C2 Mocha": 5, "C1 House Blend": 15}),
    13: ("Magento", {"5 TEE-M": 20, "7 CAP": 9}),
    15: (None, {"c1 Mug": 10, "c2 Mug": 10, "c3 Mug": 10}),
}


@pytest.mark.parametrize("number", RIGHT)
def test_a_case_needs_no_option(number):
    platform, pairs = RIGHT[number]
    data = pr.read_purchases(case(number))
    assert bought(data) == pairs
    assert (data.report.platform and data.report.platform.split("'")[0]) == platform
    assert data.report.lines - sum(entry["lines"] for entry in data.report.left_out.values()) == len(pairs)
    # Neither the order of the lines nor the way in which pandas types the columns matters.
    frame = pd.read_csv(case(number), sep="\t" if number == 6 else ",")
    assert bought(pr.read_purchases(frame[::-1])) == pairs


def test_what_else_the_cases_show():
    assert pr.read_purchases(case(5)).latest["price"].to_dict() == {"RAMP": 100}
    assert pr.read_purchases(case(13)).catalogue["category"].unique().tolist() == ["(no category)"]
    assert bought(pr.read_purchases(case(14), currency="USD")) == {"b@example.com MUG": 10, "b@example.com POT": 30}
    assert pr.read_purchases(case(20)).rows["time"].astype(str).tolist() == [
        "2024-01-05 09:00:00",
        "2024-07-05 08:00:00",
    ]
    with pytest.raises(pr.InputError, match="Line 3: '9999-12-31'"):
        pr.read_purchases(case(21))
    with pytest.raises(pr.InputError, match=r"Line 62 .*quotation mark.*line 162"):
        pr.read_purchases(case(22))


def test_shopify_orders_join_its_products(read):
    assert pr.read_purchases(case(4), items=case(11)).catalogue["category"].to_dict() == {"TEA": "Food"}
    data = read(*case(5).read_text().replace("RAMP", "MUG-L").splitlines(), items=case(11))
    assert data.catalogue.loc["MUG-L"].tolist() == ["Kitchen", 40]
    assert data.latest.loc["MUG-L", ["price", "name", "parent"]].tolist() == [12, "Mug", "mug"]


def test_shopify_discounts_cancellations_and_items_without_a_sku(read):
    lines = (
        "Name,Email,Financial Status,Subtotal,Discount Amount,Created at,Lineitem quantity,Lineitem name,"
        "Lineitem price,Lineitem sku,Cancelled at,Lineitem discount",
        "#1,a@x.io,paid,36,14,2024-03-01,2,Mug,10,MUG,,0",  # 10 off the pot, and then a tenth off everything
        "#1,a@x.io,,,,2024-03-01,1,Pot,30,,,10",
        "#2,b@x.io,partially_refunded,10,5,2024-03-02,1,Mug,10,,,0",  # the discount is on the postage
        "#3,c@x.io,paid,40,0,2024-03-03,1,Mug,10,MUG,2024-03-04,0",
        "#3,c@x.io,,,,2024-03-03,1,Pot,30,,,0",
        "#4,d@x.io,authorized,32,0,2024-03-04,1,Tip,2,,,0",
        "#4,d@x.io,,,,2024-03-04,1,Pot,30,,,0",
    )
    assert bought(read(*lines)) == {"a@x.io MUG": 9, "a@x.io Pot": 18, "b@x.io MUG": 10, "d@x.io Pot": 30}
    assert bought(read(*lines, keep={"Lineitem name": "mug"})) == {"a@x.io MUG": 9, "b@x.io MUG": 10}
    assert bought(read(*lines, keep=["Financial Status=paid"])) == {"a@x.io MUG": 9, "a@x.io Pot": 18}


def test_etsy(read):
    data = read(
        "Sale Date,Item Name,Buyer,Quantity,Price,Discount Amount,Item Total,Transaction ID,Listing ID,Order ID,SKU",
        "03/01/24,Vase,ann,2,10.00,3.00,20.00,91,500,1,",
        "03/01/24,Card,ann,1,10.00,,10.00,92,501,1,",
        "03/02/24,Blue vase,bob,1,10.00,0.00,10.00,93,500,2,",
    )
    assert bought(data) == {"ann 500": 9, "ann 501": 9, "bob 500": 10}
    assert data.latest.loc["500", ["name", "last_sold"]].tolist() == ["Blue vase", pd.Timestamp("2024-03-02")]


def test_square_refunds_discounts_and_times(read):
    data = read(
        "Date,Time,Item,Qty,Price Point Name,SKU,Gross Sales,Discounts,Net Sales,Transaction ID,Event Type,Customer ID",
        "2024-03-01,09:00:00,Latte,2.0,Regular,,$8.00,-$2.00,$6.00,T1,Payment,C1",
        "2024-03-01,09:05:00,Mocha,1.0,Large,,$5.00,$0.00,$5.00,T2,Payment,C2",
        "2024-03-01,09:10:00,Mocha,-1.0,Large,,-$5.00,$0.00,-$5.00,T2,Refund,C2",
        "2024-03-01,09:15:00,Custom Amount,1.0,,,$7.00,$0.00,$7.00,T3,Payment,C2",
    )
    assert bought(data) == {"C1 Latte": 3}
    assert data.latest.loc["Latte", ["price", "last_sold"]].tolist() == [4, pd.Timestamp("2024-03-01 09:00")]


def test_amazon_quotation_marks_promotions_and_statuses(read):
    rows = (
        "amazon-order-id,purchase-date,buyer-email,order-status,product-name,sku,asin,item-status,quantity,item-price,"
        "item-promotion-discount",
        '1,2024-03-01T10:00:00+00:00,a@x.io,Shipped,9" mug,MUG,B01,Shipped,3,30.00,-6.00',
        "1,2024-03-01T10:00:00+00:00,a@x.io,Shipped,Pot,POT,B02,Cancelled,1,30.00,",
        "2,2024-03-02T10:00:00+00:00,b@x.io,Pending,Pot,POT,B02,Unshipped,1,30.00,",
    )
    data = read(*(row.replace(",", "\t") for row in rows))
    assert bought(data) == {"a@x.io MUG": 8}
    assert data.latest.loc["MUG", ["price", "name"]].tolist() == [10, '9" mug']


def test_magento_in_two_tables(read, write):
    orders = write(
        "entity_id,increment_id,status,customer_id,customer_email,created_at,grand_total",
        "1,000000002,complete,5,a@x.io,2024-03-01,99",
        "2,000000003,closed,6,b@x.io,2024-03-02,99",
        "3,000000004,processing,NULL,C@x.io,2024-03-03,99",
        name="sales_order.csv",
    )
    data = read(
        "item_id,order_id,parent_item_id,product_id,product_type,sku,name,qty_ordered,qty_refunded,price,"
        "discount_amount",
        "1,1,NULL,70,configurable,TEE-M,Tee,2,1,20,4",
        "2,1,1,71,simple,TEE-M,Tee M,2,0,20,0",
        "3,1,NULL,72,simple,CAP,Cap,1,1,9,0",
        "4,2,NULL,72,simple,CAP,Cap,1,0,9,0",
        "5,3,NULL,72,simple,CAP,Cap,1,0,9,0",
        "6,4,NULL,72,simple,CAP,Cap,1,0,9,0",
        orders=orders,
    )
    assert bought(data) == {"5 TEE-M": 18, "c@x.io CAP": 9}
    assert data.report.left_out["an order that the orders' table lacks"]["examples"] == [7]


def test_orders_and_their_lines_each_have_a_status(read, write):
    lines = ("Order ID,SKU,Unit Price,Status", "1,A,1,shipped", "1,B,2,returned", "2,C,3,shipped", "3,D,4,shipped")
    orders = (
        "Order ID,Who,Date,Status,Shop",
        "1,u,2024-01-01,paid,N",
        "2,u,2024-01-02,void,N",
        "3,v,2024-01-03,paid,S",
    )
    options = {"orders": write(*orders, name="heads.csv"), "user": "Who"}
    assert bought(read(*lines, **options)) == {"u A": 1, "v D": 4}
    assert bought(read(*lines, **options, keep={"Shop": "S"})) == {"v D": 4}
    with pytest.raises(pr.InputError, match="--orders"):
        read(*lines)
    with pytest.raises(pr.InputError, match=r"Line 5 .*order again"):
        read(*lines, orders=write(*orders, "1,w,2024-01-01,paid,N", name="heads.csv"), user="Who")


def test_a_year_in_twelve_files(tmp_path):
    example = Path(__file__).parents[1] / "examples" / "orders.csv"
    year = pd.read_csv(example, dtype="str")
    for month, lines in year.groupby(year["Order Date"].str[5:7]):
        (lines if int(month) % 2 else lines.iloc[:, ::-1]).to_csv(tmp_path / f"{month}.csv", index=False)
    files = sorted(tmp_path.iterdir())
    whole, parts = pr.read_purchases(example), pr.read_purchases(files)
    assert len(files) == 12
    assert parts.fingerprint == whole.fingerprint
    pd.testing.assert_frame_equal(parts.latest, whole.latest)


def test_files_that_overlap_differ_or_are_wrong(write):
    header = f"{HEADER},Status"
    may = write(header, "u,A,2024-05-01,1,paid", "u,A,2024-05-31,1,paid", "u,B,2024-05-31,2,paid", name="may.csv")
    june = write(header, "u,A,2024-05-31,1,paid", "u,B,2024-05-31,2,refunded", name="june.csv")
    data = pr.read_purchases([may, june])
    assert (bought(data), len(data.repeats)) == ({"u A": 1}, 1)
    with pytest.raises(pr.InputError, match=r"Line 2 of june\.csv: 'soon'"):
        pr.read_purchases([may, write(header, "u,A,soon,1,paid", name="june.csv")])
    with pytest.raises(pr.InputError, match=r"june\.csv lacks \['Status'\]"):
        pr.read_purchases([may, write(HEADER, "u,A,2024-06-01,1", name="june.csv")])


def test_fields_that_are_written_once_hold_for_the_order(read):
    header = f"Order ID,{HEADER},Status"
    once = ("1,u,A,2024-01-01,1,paid", ",,B,,2,", "2,v,A,2024-01-02,1,cancelled", "2,,B,,2,")
    assert bought(read(header, *once)) == {"u A": 1, "u B": 2}
    one_line_returned = ("1,u,A,2024-01-01,1,returned", "1,u,B,2024-01-01,2,", "2,v,A,2024-01-02,1,")
    assert bought(read(header, *one_line_returned)) == {"u B": 2, "v A": 1}
    number_used_again = ("1,u,A,2024-01-01,1,paid", "1,,B,2024-01-02,2,paid")
    assert bought(read(header, *number_used_again)) == {"u A": 1}


def test_an_unknown_status_is_a_question_that_keep_settles(write, tmp_path):
    path = write(f"{HEADER},Status", "u,A,2024-01-01,1,Paid", "u,B,2024-01-01,2,on its way", "u,C,2024-01-01,3,closed")
    with pytest.raises(pr.InputError, match=r"Line 3.*'closed' \(1\).*--keep Status=Paid --keep 'Status=on its way'"):
        pr.read_purchases(path)
    assert bought(pr.read_purchases(path, keep={"status": ["paid", "on its way"]})) == {"u A": 1, "u B": 2}
    assert len(pr.read_purchases(path, status="")) == 3
    done = command("inspect", "--keep", "Status=Paid", "--keep", "Status=closed", path, "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["left_out"] == {"a value of Status that is not kept": {"lines": 1, "examples": [3]}}
    for keep, message in ({"Status": "sent"}, "No line's Status"), ({"State": "x"}, "no single"), ("paid", "COLUMN="):
        with pytest.raises(pr.InputError, match=message):
            pr.read_purchases(path, keep=keep)


@pytest.mark.parametrize(
    ("later", "left"),
    [
        (["2,u,A,2024-01-03,10,-1"], 1),  # one of the two units
        (["2,u,A,2024-01-03,10,-2"], 0),
        (["2,u,A,2024-01-03,-10,2"], 0),
        (["2,u,A,2024-01-03,-19,0"], 0),  # all but a fee
        (["2,u,A,2024-01-03,-1,2"], 1),  # a gesture
        (["2,u,A,2024-01-01,10,-2"], 1),  # of a sale before the file begins
        (["2,v,A,2024-01-03,10,-2"], 1),
        (["2,u,A,2024-01-03,0,-2"], 1),  # of a gift
    ],
)
def test_a_refund_cancels_what_it_refunds(later, left, read):
    data = read(f"Order ID,{HEADER},Qty", "0,w,B,2024-01-01,1,1", "1,u,A,2024-01-02,10,2", *later)
    assert len(data) - 1 == left


def test_a_refund_goes_to_its_own_order_or_else_the_latest(read):
    sales = (f"Order ID,{HEADER},Qty,Status", "1,u,A,2024-01-01,10,1,", "2,u,A,2024-01-02,12,1,")
    assert bought(read(*sales, "1,u,A,2024-01-03,10,-1,")) == {"u A": 12}
    assert bought(read(*sales, "9,u,A,2024-01-03,12,-1,")) == {"u A": 10}
    marked_and_refunded = (sales[2] + "refunded", "2,u,A,2024-01-03,12,-1,refunded")
    assert bought(read(*sales[:2], *marked_and_refunded)) == {"u A": 10}
    events = (
        f"{HEADER},Event Type",
        "u,A,2024-01-01,9,purchase",
        "u,B,2024-01-01,1,purchase",
        "u,A,2024-01-02,9,refund",
    )
    assert bought(read(*events)) == {"u B": 1}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("uv"), st.sampled_from("AB"), st.integers(-3, 3)), max_size=14), st.randoms())
def test_refunds_agree_with_a_pile_of_single_units(events, random):
    events = [("w", "C", 1), *events]
    piles = {}
    for day, (user, item, units) in enumerate(events):
        pile = piles.setdefault((user, item), [])
        pile[:] = pile + [day] * units if units > 0 else pile[: max(len(pile) + units, 0)]
    lines = [(user, item, day, 1 + day, units) for day, (user, item, units) in enumerate(events)]
    random.shuffle(lines)
    data = pr.read_purchases(pd.DataFrame(lines, columns=[*HEADER.split(","), "Qty"]))
    assert bought(data) == {f"{user} {item}": 1 + pile[0] for (user, item), pile in piles.items() if pile}
    assert len(data) + len(data.repeats) == sum(len(set(pile)) for pile in piles.values())


@pytest.mark.parametrize(
    ("status", "is_sale"),
    [
        ("checkout_completed", True),
        ("Awaiting Fulfillment", True),
        ("Not Cancelled", True),
        ("Shipped - Delivered to Buyer", True),
        ("", True),
        ("begin_checkout", False),
        ("PendingPayment", False),
        ("Payment Failed", False),
        ("Not paid", False),
    ],
)
def test_a_status_is_judged_by_all_its_words(status, is_sale, read):
    assert len(read(f"{HEADER},Status", "u,A,2024-01-01,1,paid", f"u,B,2024-01-01,1,{status}")) == 1 + is_sale


def test_a_refund_still_cancels_when_the_sales_are_named(read):
    events = ("u,A,2024-01-01,9,kauf", "u,B,2024-01-01,1,kauf", "u,C,2024-01-01,1,klick", "u,A,2024-01-02,9,refund")
    assert bought(read(f"{HEADER},Event", *events, keep={"Event": "kauf"})) == {"u B": 1}


def test_a_few_names_in_common_do_not_make_a_platform(read):
    like_amazon = ("Customer ID,SKU,Product Name,Purchase Date,Quantity,Item Price", "u,A,Mug,2024-01-01,2,10")
    like_woocommerce = (f"Order Number,{HEADER},Item Cost", "1,u,A,2024-01-01,10,6")
    assert bought(read(*like_amazon)) == bought(read(*like_woocommerce)) == {"u A": 10}


def test_guests(read):
    def users(*customers, **options):
        lines = (f"{customer},I{n},2024-01-01,1" for n, customer in enumerate(customers))
        return read(HEADER.replace(",", ",Email,", 1), *lines, **options).users.tolist()

    assert users("Guest,A@x.io", "guest,a@x.io", ",b@x.io", "Walk-in,", "7,c@x.io", "Guest,C@x.io") == [
        "7",
        "a@x.io",
        "b@x.io",
    ]
    assert users("Guest,a@x.io", "7,", email="") == ["7"]
    assert users("0,", "7,") == users("NULL,", "NULL,", "NULL,", "7,") == ["7"]
    assert users("0,", "1,", "2,") == ["0", "1", "2"]
    assert users("0,", "7,", guests=[]) == users("0,", "7,", "TILL,", guests=["TILL"]) == ["0", "7"]


def test_fees_are_left_out_and_named(read):
    data = pr.read_purchases(case(19))
    assert "POSTAGE" not in data.items
    assert "fees, not products: 'POSTAGE'" in str(data.report)
    assert "POSTAGE" in pr.read_purchases(case(19), not_fees=["POSTAGE"]).items
    names = ["DOTCOM POSTAGE", "Shipping & handling", "Bank Charges", "Shipping box", "Postage stamp", "Standard card"]
    lines = (f"u,S{n},2024-01-01,1,{name}" for n, name in enumerate(names))
    assert read(f"{HEADER},Description", *lines).latest["name"].tolist() == names[3:]


def test_ids_that_never_repeat_are_a_question_if_nothing_else_names_the_product(read):
    lines = ["item_id,customer_id,date,price", *(f"{n},u,2024-01-01,1" for n in range(60))]
    with pytest.raises(pr.InputError, match="ever repeats"):
        read(*lines)
    assert len(read(*lines, item="item_id")) == 60


@pytest.mark.parametrize(
    ("column", "cell", "kind", "price"),
    [
        ("Line Discount", "4", None, 8),
        ("Discount (%)", "20", None, 8),
        ("Discount", "20%", None, 8),
        ("Discount", "0", None, 10),
        ("Discount", "0.2", "fraction", 8),
        ("Discount", "-2", "unit", 8),
        ("Discount", "4", "order", 8),
        ("Discount", "0.2", None, None),
        ("Discount %", "0.2", None, None),
        ("Discount Amount", "25", None, None),
    ],
)
def test_discounts(column, cell, kind, price, read):
    lines = (f"Order ID,{HEADER},Qty,{column}", f"1,u,A,2024-01-01,10,2,{cell}")
    if price is None:
        with pytest.raises(pr.InputError, match="--discount-is"):
            read(*lines)
        assert bought(read(*lines, discount="")) == {"u A": 10}
    else:
        data = read(*lines, discount_is=kind)
        assert (bought(data), data.latest["price"]["A"]) == ({"u A": price}, 10)
