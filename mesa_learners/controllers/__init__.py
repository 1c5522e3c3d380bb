"""Controllers: they shape what a learner learns from, and are evaluated by it in turn."""
