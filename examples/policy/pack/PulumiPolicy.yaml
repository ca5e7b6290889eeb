description: Rules for every operator, whichever program installs it
runtime: nodejs
