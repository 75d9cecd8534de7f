import pandas as pd
import pytest

import pricerec_core as pr

TRAIN, TEST = "user,item\n007,b\n007,c\n7,c\n7,d\n", "user,item\n007,a\n007,b\n7,b\n"


@pytest.fixture
def read(tmp_path):
    def read(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return pr.read_split(**{name: tmp_path / f"{name}.csv" for name in texts})

    return read


def pairs(data):
    return sorted(map(" ".join, data.to_frame()[["user", "item"]].to_numpy()))


def test_the_parts_share_a_catalogue_and_a_trained_pair_is_no_target(read):
    split = read(train=TRAIN, test=TEST)
    assert split.train.items.tolist() == split.test.items.tolist() == list("abcd")
    assert (pairs(split.train), pairs(split.test)) == (["007 b", "007 c", "7 c", "7 d"], ["007 a", "7 b"])
    assert len(split.validation) == 0 and not split.train.has_dates


def test_the_items_table_gives_prices_categories_and_candidates_that_nobody_bought(read):
    split = read(train=TRAIN, test=TEST, items="item,category,price\na,x,1\nb,x,2\nc,y,3\nd,,4\ne,y,5\n")
    assert split.train.item_prices.to_dict() == {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5}
    assert split.train.catalogue["category"].tolist() == ["x", "x", "y", "(no category)", "y"]
    assert len(split.train) + len(split.test) == 6


def test_a_category_has_one_spelling_across_the_files(read):
    split = read(train="user,item,category\nu,a,Tea\nv,b,Tea\n", test="user,item,category\nu,b,Tea\nu,c,tea.\n")
    assert split.train.catalogue["category"].tolist() == ["Tea"] * 3


@pytest.mark.parametrize("by", ["global", "per-user"])
def test_a_split_written_to_files_is_measured_as_it_was(by, tmp_path):
    split = pr.simulate_purchases(users=80, items=200).split(by)
    again = pr.read_split(split.train.to_frame(), split.test.to_frame(), split.validation.to_frame())
    found, expected = (pr.evaluate(pr.PUP(epochs=1).fit(each.train), each) for each in (again, split))
    pd.testing.assert_frame_equal(found, expected)
    assert again.train.cut == by


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"test": "user,item\nnobody,b\n"}, "no user in common"),
        ({"test": "user,item,date\n7,b,2024-01-01\n"}, "Only some parts have a time"),
        ({"test": "user,item\n7,b\n7,\n"}, "Line 3 .* has no item"),
        ({"items": "item,price\na,1\nb,1\nc,1\n"}, r"lacks 1 items .*\['d'\]"),
        ({"items": "item,price\na,1\nb,1\nc,1\nd,\n"}, r"no price above zero: \['d'\]"),
    ],
)
def test_what_cannot_be_one_split_is_refused(texts, message, read):
    with pytest.raises(pr.InputError, match=message):
        read(**{"train": TRAIN, "test": TEST} | texts)


def test_a_study_tests_on_the_given_rows_after_training_on_all_the_others(tmp_path):
    split = pr.simulate_purchases(users=60, items=50).split("per-user", validate=False)
    split.train.to_frame().to_csv(tmp_path / "train.csv", index=False)
    split.test.to_frame().to_csv(tmp_path / "test.csv", index=False)
    study = pr.Study("any", tmp_path / "train.csv", out=tmp_path, reading={"test": str(tmp_path / "test.csv")})
    found = study.run({"m": pr.EASE()}, study.split("per-user")).per_user("m")[0]
    assert found.to_dict() == pr.evaluate(pr.EASE().fit(split.train), split)["ndcg@50"].to_dict()
    assert len(study.data) == len(split.train) + len(split.test)
