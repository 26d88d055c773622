"""Shares of trips by month or area, from a travel survey and an operator's counts."""
