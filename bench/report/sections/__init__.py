"""The tables, figures and findings: a file for each topic."""
