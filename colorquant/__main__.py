from colorquant.cli import main

main()
