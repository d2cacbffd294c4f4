"""Diagrams, slow reference forms and example data."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "diagrams": "draw_graph source",
        "example": "as_tables",
        "explorer": "SIX_PEOPLE Slider explore",
        "plain_dccf": "NaiveDCCF",
        "plain_greedy": "reference_greedy",
        "real_data": "insurance_tables timed_ciao",
    },
)
