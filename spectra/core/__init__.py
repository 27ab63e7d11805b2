"""What each kind of data provides (prepare, learn, measure), and the parts that they share."""
