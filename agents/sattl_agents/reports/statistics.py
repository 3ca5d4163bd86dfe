"""Intervals over seeds, and the two-way ANOVA of the paper's Appendix D."""

import pandas as pd
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.weightstats import CompareMeans

_EFFECTS = {"module": "central module", "configuration": "configuration", "module:configuration": "interaction"}


def half_interval(values: pd.Series) -> float:
    """Half the width of Student's 95% confidence interval for the mean of `values`, or NaN if there is only one."""
    return float(stats.t.ppf(0.975, len(values) - 1) * values.sem())


def difference_interval(values: pd.Series, others: pd.Series) -> tuple[float, float]:
    """The 95% interval of Welch (1947) for the mean of `values` less that of `others`. Each needs two numbers."""
    return CompareMeans.from_data(values, others).tconfint_diff(usevar="unequal")


def scaled_returns(results: pd.DataFrame) -> pd.Series:
    """Each row's return, with the random walker's at 0 and the planner's at 100."""
    span = results["optimal_return"] - results["random_return"]
    return 100 * (results["mean_return"] - results["random_return"]) / span.where(span > 0)


def two_way_anova(data: pd.DataFrame) -> pd.DataFrame | None:
    """The effects of `module` and `configuration` on `score`, by type II sums of squares.

    It has a row for each effect, and one for their interaction. It is None unless
    each of at least two modules has both configurations, and some scores differ within a cell.
    """
    cells = data.groupby(["module", "configuration"])["score"].nunique().unstack()
    if min(cells.shape) < 2 or cells.isna().any(axis=None) or cells.max(axis=None) < 2:
        return None
    table = anova_lm(ols("score ~ module * configuration", data).fit(), typ=2)
    residual_df = table.loc["Residual", "df"]
    table = table.loc[list(_EFFECTS)].rename(index=_EFFECTS, columns={"PR(>F)": "p"})
    table = table.assign(residual_df=residual_df, critical_F=stats.f.ppf(0.95, table["df"], residual_df))
    return table.rename_axis("effect").reset_index()


def anova_by_unit(per_size: pd.DataFrame) -> pd.DataFrame | None:
    """The two-way ANOVA of scores that have a row for each `run` and map size, or None if the runs allow none.

    It is done twice, as `unit` says: with an observation for each run and size, as in the paper, and for each run.
    """
    per_run = per_size.groupby(["run", "module", "configuration"], as_index=False)["score"].mean()
    if (by_run := two_way_anova(per_run)) is None:
        return None
    return pd.concat({"run and size": two_way_anova(per_size), "run": by_run}, names=["unit"]).reset_index("unit")
