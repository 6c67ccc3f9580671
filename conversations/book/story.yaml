title: The Last Lamp on Skerry Island
setting: a lighthouse on a rock, two hours by boat from the mainland, in the autumn of 1921.
people:
  - name: Maren
    about: eleven, the keeper's daughter, good with machines and afraid of heights
  - name: Anders
    about: her father, who says little
  - name: Mr Quill
    about: an inspector, sent to decide whether the lighthouse should close
plot: >-
  A storm hurts Anders and wrecks the inspector's boat. With the mail ship due and the lamp's
  clockwork broken, Maren has to climb the tower and turn the light by hand.
