"""The columns of a trips table, and their usual names."""

from __future__ import annotations

from mobmrp_core.inputs.roles import DATA_ROLES, KEY_ROLES, Role

_SURVEY = "(travel )?(survey|encuesta|eod|rvu|nhts|hts|direct)"
_OPERATOR = "(operator|operador|mno|mobile|movil|phone|cdr|telco|telia)"
_TRIPS = "(totals?|trips?|trip (total|count)s?|total trips|counts?|estimate|viajes|resor)"
_MONTH = ("month", DATA_ROLES["month"].names[0])
TIME_NAMES = "|".join([*_MONTH, "date|fecha|quarter|trimestre|week|semana|day|dia|week day|hour|hora"])
PERCENT = "%|pct|percent|porcentaje"


def _of_survey(names: str) -> tuple[str, ...]:
    return (f"({_SURVEY} )?({_TRIPS} )?({names})( {_SURVEY})?",)


# Each of these gives the survey's uncertainty. The first that has a column is used.
UNCERTAINTY = ("survey_se", "survey_variance", "survey_cv", "survey_margin", "survey_lower")
ROLES = {
    "domain": Role(
        (
            "dominio",
            *KEY_ROLES["area"].names,
            *KEY_ROLES["subarea"].names,
            "(region|state|province|provincia|lan)( code| id)?",
            *_MONTH,
            TIME_NAMES,
        ),
        "What the trips are divided by, such as the month or the county",
    ),
    "name": Role(
        ("domain name|nombre|label", *KEY_ROLES["area"].names, "(region|state|province|provincia|lan)( name)?"),
        "A name to show in place of the domain's code",
    ),
    "period": Role(
        ("(survey )?year|ano|anio|annee|jahr|ar|periodo|wave", *_MONTH, "quarter|trimestre"),
        "The year or other period. Shares add up to 100% within each",
    ),
    "survey_total": Role(
        (f"{_SURVEY}( {_TRIPS})?|{_TRIPS} {_SURVEY}", "estimate"), "The survey's estimate of the number of trips"
    ),
    "operator_total": Role(
        (f"{_OPERATOR}( {_TRIPS})?|{_TRIPS} {_OPERATOR}",), "The operator's count of trips, on any scale"
    ),
    "survey_se": Role(
        _of_survey("se|s e|(std|standard) err(or)?|error estandar|ee|sd"), "The standard error of the survey's total"
    ),
    "survey_variance": Role(_of_survey("var|variance|varianza"), "The sampling variance of the survey's total"),
    "survey_cv": Role(
        _of_survey(f"(cv|rse|coefficient of variation|relative standard error)( ({PERCENT}))?"),
        "The survey's coefficient of variation: its standard error over its total",
    ),
    "survey_margin": Role(
        _of_survey(r"(moe|margin( of error)?)( \d\d%?)?"), "Half the width of the survey's interval, in trips"
    ),
    "survey_lower": Role(
        _of_survey(r"(ci )?(\d\d%? )?(lower|low|lcl|(limite )?inferior)( limit| bound| ci)?( \d\d%?)?"),
        "The lower limit of the survey's interval",
    ),
    "survey_upper": Role(
        _of_survey(r"(ci )?(\d\d%? )?(upper|high|ucl|(limite )?superior)( limit| bound| ci)?( \d\d%?)?"),
        "The upper limit of the survey's interval",
    ),
}
