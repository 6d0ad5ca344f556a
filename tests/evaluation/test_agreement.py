import numpy as np
import pandas as pd
import pytest
from made_up_results import agreement_row

from endotrace.evaluation.agreement import agreement_table


def test_bias_limits_and_error_worked_by_hand():
    rows = [agreement_row("s1", 38, 40), agreement_row("s2", 51, 50), agreement_row("s3", 34, 30)]
    rows += [agreement_row("s4", np.nan, 45, flags="empty-frames"), agreement_row("s5", 1, np.nan)]
    (row,) = agreement_table(pd.DataFrame(rows)).itertuples()
    assert (row.measure, row.clips, row.failures, row.flagged) == ("fac_percent", 4, 1, 1)
    assert (row.bias, row.mean_absolute_error) == pytest.approx((1, 7 / 3))
    assert (row.lower_limit, row.upper_limit) == pytest.approx((1 - 1.96 * 3, 1 + 1.96 * 3))


def test_repeats_are_not_averaged_away():
    rows = [agreement_row(s, 40 + error, 40) for s in ("s1", "s2") for error in (-5, 5)]
    (row,) = agreement_table(pd.DataFrame(rows)).itertuples()
    assert (row.subjects, row.bias, row.mean_absolute_error) == (2, 0, 5)
    assert row.upper_limit == pytest.approx(1.96 * np.sqrt(50))


def test_ejection_fraction_appears_only_for_the_views_that_have_it():
    apical = agreement_row("s1", 40, 40, view="4CH", ef_percent=60, expert_ef_percent=55)
    table = agreement_table(pd.DataFrame([apical, agreement_row("s1", 42, 40, view="PSAX")]))
    assert table[["measure", "view", "bias"]].to_numpy().tolist() == [
        ["fac_percent", "4CH", 0],
        ["fac_percent", "PSAX", 2],
        ["ef_percent", "4CH", 5],
    ]
