import numpy as np
import pytest
from numpy.testing import assert_allclose

import mobmrp_core as mm
from benchmarks.trips import setting
from mobmrp_core.demo.trips import by_month
from mobmrp_core.trips.intervals import share_posterior


def test_the_surveys_own_interval_by_hand(small):
    row = mm.trip_shares(small, interval=0.95).shares.iloc[0]
    margin = 1.959964 * np.sqrt(0.88**2 + 3 * 0.12**2) / 100
    assert_allclose([row["survey_lower"], row["survey_upper"]], [0.12 - margin, 0.12 + margin], rtol=1e-6)


def test_posterior_matches_a_gibbs_sampler(counties):
    survey, error, operator = counties.iloc[:, 1:].to_numpy(float).T
    generator, design = np.random.default_rng(0), np.column_stack([np.ones(21), operator / 1e4])
    ratio, noise, inverse = survey / operator, (error / operator) ** 2, np.linalg.inv(design.T @ design)
    true, spread, draws = np.tile(ratio, (400, 1)), np.full((400, 1), 0.01), []
    for _ in range(400):
        beta = true @ design @ inverse + np.sqrt(spread) * generator.multivariate_normal([0, 0], inverse, 400)
        line = beta @ design.T
        spread = ((true - line) ** 2).sum(1, keepdims=True) / generator.chisquare(21 - 2, (400, 1))
        precision = 1 / noise + 1 / spread
        true = generator.normal((ratio / noise + line / spread) / precision, precision**-0.5)
        draws.append(true * operator / (true @ operator)[:, None])
    shares = np.vstack(draws[100:])
    mean, deviation = share_posterior(survey, error**2, operator)
    assert_allclose(mean, shares.mean(0), rtol=0.005)
    assert_allclose(deviation, shares.std(0), rtol=0.03)


@pytest.mark.parametrize(("domains", "bias", "pattern"), [(12, 0.03, "random"), (21, 0.09, "largest three")])
def test_covers_a_simulated_truth_and_beats_the_survey(domains, bias, pattern):
    found = setting(domains, 0.1, bias, pattern, 300, [0])
    assert found["coverage"] > 0.9 and found["width"] < 0.9


def test_a_variance_cut_to_zero_leaves_a_real_interval():
    result = mm.trip_shares(by_month(), replicates=1000, respondents=3000)
    rows, gain = result.shares, result.equivalent_survey
    assert result.weights["tau_u_cut"].any()
    assert ((rows["lower"] < rows["estimate"]) & (rows["estimate"] < rows["upper"])).all()
    assert gain["size_multiple"].between(1.5, 8).all()
    assert_allclose(gain["respondents"], 3000 * (gain["survey_margin"] / gain["margin"]) ** 2, atol=0.5)


def test_four_domains_gain_nothing(small):
    assert mm.trip_shares(small.assign(survey_se=3)).gains("mx")["size_multiple"][0] == pytest.approx(1, abs=0.15)
