"""What each paper ran and claimed."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "beyond_runs": "hops_test rounds_test",
        "dccf_case": "BASE",
        "dccf_claims": "DECONFOUNDED dccf_ledger read_results",
        "dccf_report": "plot_comparison plot_sweep score_table",
        "dccf_runs": "TRIALS",
        "questions": "PAPER_DATASETS Replay",
        "quoted": "against_paper at_equal_damage beside_paper quoted_table",
        "stress": "STRESS_MEASURES stress_test",
        "stress_report": "load_stress load_worlds plot_stress plot_worlds stress_table",
    },
)
