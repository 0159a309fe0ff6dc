"""Measures the students' suites: what they catch, what they let pass, and what they explain.

patches     reads catalogue/, which has a file of wrong and right solutions for each task
mutants     mechanical changes to the reference
bench       runs a suite on a changed reference, and remembers the result
forking     starts workers quickly
measures    the measurements that `bowdrill audit` offers
cohort      a generated class, for the grader
milestones  one more, which breaks what each milestone stands on, as breakages.toml says
jitted      the training steps that it tries under `jit`

The patches quote the reference, so this folder is in neither a workspace nor the wheel.
"""
