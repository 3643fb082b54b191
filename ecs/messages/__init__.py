"""What processors send to entities and deposit in resources.

A sweep only appends to a log of its own task. The logs are taken in the order of the tasks once the sweep has
succeeded, so threads change nothing, and a processor that fails has sent nothing.
"""
