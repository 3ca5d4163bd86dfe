"""A study's results as tables, statistics and pictures.

`results` gathers the scores into data frames, `sections` says what the report holds, with the help of `tables` and
`charts`, and `report` writes that in each format. The *baselines* are the random walker and the planner.
"""
