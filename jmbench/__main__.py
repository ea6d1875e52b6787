from jmbench.cli import main

main()
