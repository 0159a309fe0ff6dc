"""What the commands of a student's daily loop share.

choosing   which workspace and which task a command is about
notes      what a workspace remembers: hints that were shown, and tasks that are borrowed
borrowing  imports the reference's file in place of the student's
watching   rechecks on each save, in a worker that was started beforehand
"""
