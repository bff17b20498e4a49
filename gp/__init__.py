"""Kernels, exact and local regression, policies and forecasting."""

from typing import TYPE_CHECKING

from ..geometry.lazy import lazy_names

if TYPE_CHECKING:
    from .forecast import Forecaster as Forecaster
    from .forecast_scores import score_forecasts as score_forecasts
    from .kernel import Kernel as Kernel
    from .model import load_policy as load_policy
    from .model import save_policy as save_policy
    from .policy import GPPolicy as GPPolicy
    from .policy import Policy as Policy
    from .regression import GaussianProcess as GaussianProcess
    from .regression import LocalGP as LocalGP
else:
    __getattr__ = lazy_names(
        __name__,
        {
            ".forecast": "Forecaster",
            ".forecast_scores": "score_forecasts",
            ".kernel": "Kernel",
            ".model": "load_policy save_policy",
            ".policy": "GPPolicy Policy",
            ".regression": "GaussianProcess LocalGP",
        },
    )
