from core.jobs import work


class InlineWorkers:
    """Performs jobs in the test's own thread, through the same claim as a worker."""

    def __init__(self):
        self.published = []

    def publish(self, job):
        if job.queue == "tools":  # its caller is waiting for it
            work.perform(job._meta.label, job.pk)
        else:
            self.published.append((job._meta.label, job.pk))
        return True

    def drain(self):
        while self.published:
            work.perform(*self.published.pop(0))
