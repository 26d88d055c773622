"""Shared widgets and session state: the only package that imports Streamlit."""
