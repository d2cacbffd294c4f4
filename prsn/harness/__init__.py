"""Studies, tuning, grids, stored results, intervals and tables."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "datasets": "TUNING_SEED tuned",
        "evaluate": "Task kept_members",
        "figures": "panels plot_curves",
        "intervals": "interval judge over_seeds",
        "methods": "BASELINES PAPER_METHODS",
        "public": "raw_tables",
        "record": "SHIPPED",
        "results": "curves summarize",
        "study": "sim",
        "style": "BLACK BLUE GREEN GREY LOOKS ORANGE RED dataset_label label line use_theme",
        "tables": "by_method with_interval",
    },
)
