"""Everything that a user sees of a fit: tables, the summary, figures and reports."""
