"""The values of lags and means, which a row borrows from other rows."""
