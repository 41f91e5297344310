"""Figures, HTML reports and workbooks, made from a stored result."""
