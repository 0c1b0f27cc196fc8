"""Who a client is: the users file, LDAP, tokens and the slowing of failed logins."""
