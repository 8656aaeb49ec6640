"""Jobs, dispatch and recovery, for the API and the workers.

The store is the truth and a message is only a hint. A running task renews a lease, a finished one
sends the tasks that became ready, and a sweep sends again whatever is ready and has nobody on it.
"""
