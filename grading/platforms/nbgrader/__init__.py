"""nbgrader: `folder` writes the course folder, whose nbgrader_config.py calls `config.configure`.

nbgrader marks a notebook by running it. Here the work is in the module folders, so `autograding`
marks those, and writes the results into a notebook of our own. The student's is never opened.
"""
