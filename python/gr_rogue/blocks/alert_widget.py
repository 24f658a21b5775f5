"""The Alert Panel's part of a window."""

from collections.abc import Callable
from datetime import datetime

from PyQt5 import QtCore, QtGui, QtWidgets

from gr_rogue.errors import InputError
from gr_rogue.pipelines.board import Entry, Summary

_REFRESH_MS = 250
#: White text reads on each, whatever the theme.
_COLOURS = {"rogue": "#b3261e", "listener": "#9a5b00", "review": "#5b4bb5", "notice": "#5f6368"}


class AlertWidget(QtWidgets.QWidget):
    """A headline, a line on what is heard, and a table. It asks for its `summary` in the window's thread."""

    def __init__(self, summary: Callable[[], Summary]) -> None:
        if not QtWidgets.QApplication.instance():
            raise InputError(
                "Alert Panel needs a window: set Generate Options to QT GUI, or make a QApplication"
            )
        super().__init__()
        self._summary = summary
        self._entries: list[Entry] = []
        self.headline, self.hearing = QtWidgets.QLabel(), QtWidgets.QLabel()
        self.table = QtWidgets.QTableWidget(0, 4)
        self.table.setHorizontalHeaderLabels(["Since", "Kind", "Who", "Why"])
        self.table.setEditTriggers(QtWidgets.QAbstractItemView.NoEditTriggers)
        self.table.setSelectionBehavior(QtWidgets.QAbstractItemView.SelectRows)
        self.table.verticalHeader().hide()
        header = self.table.horizontalHeader()
        header.setDefaultAlignment(QtCore.Qt.AlignmentFlag.AlignLeft)
        header.setStretchLastSection(True)
        header.sectionResized.connect(self.table.resizeRowsToContents)
        layout = QtWidgets.QVBoxLayout(self)
        for label in (self.headline, self.hearing):
            # Names come from the air and from logs.
            label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
            label.setWordWrap(True)
            layout.addWidget(label)
        layout.addWidget(self.table)
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_REFRESH_MS)
        self.refresh()

    def refresh(self) -> None:
        """Show the summary as it now is."""
        summary = self._summary()
        alarm = f"color: white; background: {_COLOURS['rogue']};" if summary.is_alarming else ""
        if (style := f"font-weight: bold; padding: 4px; {alarm}") != self.headline.styleSheet():
            self.headline.setStyleSheet(style)
        self.headline.setText(summary.headline)
        self.hearing.setText(summary.hearing)
        if summary.entries != self._entries:
            self._entries = summary.entries
            self._fill_table()

    def _fill_table(self) -> None:
        self.table.setRowCount(len(self._entries))
        for row, entry in enumerate(self._entries):
            since = f"{datetime.fromtimestamp(entry.time).astimezone():%d %b %H:%M:%S %Z}"
            cells = [QtWidgets.QTableWidgetItem(text) for text in (since, *entry[1:])]
            cells[1].setBackground(QtGui.QColor(_COLOURS[entry.kind]))
            cells[1].setForeground(QtGui.QColor("white"))
            for column, cell in enumerate(cells):
                self.table.setItem(row, column, cell)
        for column in range(3):
            self.table.resizeColumnToContents(column)
        self.table.resizeRowsToContents()
