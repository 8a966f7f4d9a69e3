"""`review`: the work list of what needs judgement, such as items that seem to conflict."""
