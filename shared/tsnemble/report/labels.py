from tsnemble.grouping import Grouping as Grouping
