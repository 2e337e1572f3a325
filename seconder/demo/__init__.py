"""`seconder demo`: a small live shop to practise on. No other part of the product imports this."""
