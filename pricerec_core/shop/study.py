"""`pr.Study`, through which every notebook also runs on a user's own files."""

from functools import cached_property

from pricerec_core.data.datasets import About
from pricerec_core.data.purchases import Split
from pricerec_core.errors import call_with
from pricerec_core.experiments import study
from pricerec_core.shop.reading.split_files import read_split
from pricerec_core.shop.sources import describe


class Study(study.Study):
    """An `experiments.study.Study` whose `dataset` may also be the path of a file.

    If `reading` names a file as "test", then `dataset` holds the training rows, and `reading` goes to
    `read_split`. That split, whole, stands in for the per-user one.
    """

    def describe(self, kind: str) -> About:
        return describe(self.dataset, kind)

    @cached_property
    def given_split(self) -> Split | None:
        if not (self.is_file and "test" in self.reading):
            return None
        split = call_with(read_split, self.dataset, **self.reading)
        if len(split.validation):
            return split
        # Settings are chosen on the end of each training history, and the final fit has all of it again.
        inner = split.train.split("per-user", validate=False)
        return Split(inner.train, inner.test, split.test, refits=True)
