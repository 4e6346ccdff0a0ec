"""From tracks files to tables of what each person did."""
