"""`pr.Study`, through which every notebook also runs on a shop's own file."""

from pricerec_core.data.datasets import About
from pricerec_core.experiments import study
from pricerec_core.shop.sources import describe


class Study(study.Study):
    """An `experiments.study.Study` whose `dataset` may also be the path of a file."""

    def describe(self, kind: str) -> About:
        return describe(self.dataset, kind)
