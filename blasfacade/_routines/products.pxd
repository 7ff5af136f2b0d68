from blasfacade._core.level2 cimport Level2
