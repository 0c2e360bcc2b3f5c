"""Workbook input and output, and the table extraction that CSV files share with workbooks."""
