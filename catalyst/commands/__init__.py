"""What each statement other than a query does."""
