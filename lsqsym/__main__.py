from lsqsym.cli import main

main()
