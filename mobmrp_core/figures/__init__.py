"""Plotly and pydeck builders and the sentences beside them, shared by pages and reports."""
