"""`sayso`, with passwords that are quick to check. At full strength, hashing them takes a tenth of the tests' time."""

from django.contrib.auth.hashers import PBKDF2PasswordHasher

from approvals.cli import main

if __name__ == "__main__":
    PBKDF2PasswordHasher.iterations = 1000
    main()
