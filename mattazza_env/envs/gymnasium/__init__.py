"""The Gymnasium environments, with one learner against three players."""
